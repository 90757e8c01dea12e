"""Arrays in, arrays out: the fits, their compiled kernels and the corrections."""
