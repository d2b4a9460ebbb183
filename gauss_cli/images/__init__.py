"""All that knows a pixel: reading images, their patches, restoring and writing them."""
