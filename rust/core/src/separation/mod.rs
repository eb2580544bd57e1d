//! m-separation, separators, inducing paths and adjustment.
