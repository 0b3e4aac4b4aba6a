"""Search by example, and the discovery of call types. Both go by the sounds found in each recording."""
