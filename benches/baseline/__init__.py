"""Plain Python written straight from the definitions: the speed baseline, and the oracle of the tests."""
