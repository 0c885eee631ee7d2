"""Successes and trials from the public data sets, filtered or summed as in the published analyses."""

import csv

import numpy as np


def read_columns(path, *names):
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if not line.startswith("#")]
    rows = list(csv.DictReader(lines))
    return [np.array([row[name] for row in rows]) for name in names]


def read_baseball(data_directory):
    names, *counts = read_columns(
        data_directory / "lahman_career_2015.csv", "playerID", "H", "AB", "games_pitched"
    )
    hits, at_bats, games_pitched = np.array(counts, float)
    return names[games_pitched == 0], hits[games_pitched == 0], at_bats[games_pitched == 0]


def read_kidney_cancer(data_directory):
    counts = np.array(
        read_columns(data_directory / "KidneyCancerClean.csv", "dc", "dc.2", "pop", "pop.2"), float
    )
    return counts[0] + counts[1], counts[2] + counts[3]


def read_rat_tumors(data_directory):
    return np.array(read_columns(data_directory / "rat-tumors.csv", "y", "K"), float)


def read_hospitals(data_directory):
    return np.array(read_columns(data_directory / "surgical-mortality.csv", "y", "K"), float)
