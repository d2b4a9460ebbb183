"""Files of any subject: HDF5, arrays, atomic writes, locks, downloads and older formats."""
