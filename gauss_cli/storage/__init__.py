"""File handling: HDF5, arrays, atomic writes, locks, downloads and format migrations."""
