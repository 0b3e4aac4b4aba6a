"""An archive on a SLURM cluster, through dask-jobqueue (pip install dask-jobqueue).

The nodes must see the model and the audio at the same paths as this script does.

python examples/slurm_with_dask.py MODEL AUDIO OUT
"""

import sys

from dask_jobqueue import SLURMCluster

import raven_katydid

if __name__ == "__main__":
    model, audio, out = sys.argv[1:]
    # Workers leave before their job ends, and new ones take over.
    leave_in_time = ["--lifetime", "110m", "--lifetime-stagger", "4m"]
    with SLURMCluster(
        cores=8, processes=4, memory="8GB", walltime="02:00:00", worker_extra_args=leave_in_time
    ) as cluster:
        cluster.adapt(maximum_jobs=20)
        result = raven_katydid.detect(model, audio, out=out, scheduler=cluster.scheduler_address)
    print(f"{len(result.tables)} tables, {len(result.failures)} failures")
