"""`coupling`: a kernel coupling flow, after which the classes are Gaussians of one shape."""
