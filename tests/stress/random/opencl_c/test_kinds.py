"""The seeds that ctest runs really execute each kind of code that the generator is for."""

import os
import unittest
from collections import Counter

from opencl_c.kernel import Generator

KINDS = ["cycle entered at two blocks", "pointer in memory", "pointer to a scalar", "union copy",
         "union by value"]
ENOUGH = 5


class Kinds(unittest.TestCase):
    def test_each_is_executed_by_several_seeds(self):
        missing = Counter(dict.fromkeys(KINDS, ENOUGH))
        for seed in range(int(os.environ["GENVK_RANDOM_SEEDS"])):
            missing -= Counter(Generator(seed).kernel().evaluate()[0].memory["kinds"])
            if not missing:
                break
        self.assertEqual(list(missing), [])
