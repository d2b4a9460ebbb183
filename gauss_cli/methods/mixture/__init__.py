"""`GMM`: a mixture of Gaussians with full covariances."""
