from raven_katydid.cli import main

main()
