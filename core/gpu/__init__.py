"""Running specialised modules on an NVIDIA GPU, through the CUDA driver."""
