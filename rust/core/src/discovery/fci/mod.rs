//! FCI and RFCI.
