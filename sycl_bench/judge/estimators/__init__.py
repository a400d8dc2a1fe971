"""An estimator for each kind of data. Each turns a pair of rows into evidence on one metric."""
