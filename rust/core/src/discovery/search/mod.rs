//! The search over MAGs by BIC.
