"""The seeds that ctest runs really execute each kind of program that the generator knows."""

import os
import unittest
from collections import Counter

from generator import Generator
from run import width_of

KINDS = ["float exit, one count", "float exit, several counts", "aggregate copy",
         "aggregate argument", "aggregate returned", "early return", "flat returns",
         "barrier that a whole subgroup skips", "barrier that a part of a subgroup skips",
         "several entry points", "counted loop", "tile exchange"]
ENOUGH = 3


class Kinds(unittest.TestCase):
    def test_each_is_executed_by_several_seeds(self):
        missing = Counter(dict.fromkeys(KINDS, ENOUGH))
        for seed in range(int(os.environ["GENVK_RANDOM_SEEDS"])):
            missing -= Counter(Generator(seed).shader().evaluate(width_of(seed))["kinds"])
            if not missing:
                break
        self.assertEqual(list(missing), [])
