"""Says how sure a measurement is, with intervals and paired tests."""
