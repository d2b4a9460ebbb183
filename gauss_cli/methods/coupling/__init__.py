"""`coupling`: a kernel coupling flow, which makes the classes Gaussians of equal covariance."""
