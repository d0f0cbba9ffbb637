"""How an experiment was laid out: what to leave out, and what counts once."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special, stats

from .._base._copies import copied_sequences
from .._base._groups import LEVELS, find_members, read_groups
from .._base._overlap import Link, coherent_samples, equal_samples, place_trials
from .._base._trials import Trials

_RARE = 0.01  # how often a random order of classes may be taken for blocks
_TOUCHING = 1.02  # starts this far apart, in lengths of a trial, leave no gap
_REPEATED_RUN = 8  # copies in the originals' order; fewer may be a resampling


@dataclass(frozen=True)
class Design:
    """The structure of some trials. Each array has a value for each row."""

    #: What is left out in turn, and what it is called.
    groups: np.ndarray | None
    group_name: str
    #: Windows cut from one trial have the same event.
    events: np.ndarray
    #: What was given its class independently, and what it is called.
    units: np.ndarray
    unit: str
    #: The smallest stretches of recording that hold several classes.
    strata: np.ndarray
    #: Rows overlap if their starts differ by less than 1.
    starts: np.ndarray
    #: The rows in order of time.
    order: np.ndarray


def find_design(
    trials: Trials,
    codes: np.ndarray,
    groups: str | ArrayLike | None,
    unit: str | ArrayLike | None,
) -> Design:
    """Read the design from the metadata, the event times and the samples."""
    n_rows, metadata = len(codes), trials.metadata()
    columns = {} if metadata is None else dict(metadata.items())
    levels = {name: columns[name].to_numpy() for name in LEVELS if name in columns}
    given = None if groups is None else read_groups(trials, groups)
    members = find_members(trials)
    onsets = trials.onsets() if trials.parts else np.arange(n_rows)

    windows = _windows_in_list(trials, codes, onsets, _cells(n_rows, *levels.values()))
    sources = [*levels.values(), *(given or ())[:1]]
    if members is not None:
        sources.append(_merge(members, windows))
    source = _cells(n_rows, *sources)
    links = equal_samples(trials.data)
    links += copied_sequences(trials.data, codes, source, onsets)
    links += coherent_samples(trials.data)
    starts = place_trials(n_rows, links)
    _refuse_copies(starts, source)
    if members is not None:
        shared = [*windows, *_neighbours(starts, 1).tolist()]
        levels = _with_recordings(levels, members, onsets, shared)
    varying = [name for name in levels if _cells(n_rows, levels[name]).any()]
    if given is None and varying:
        name = varying[0]
        given = read_groups(trials, name if name in columns else levels[name])[0], name
    cells = _cells(n_rows, *levels.values())
    if trials.parts:
        timed = _timed_links(trials.data, onsets, cells)
        starts = place_trials(n_rows, timed + links)

    same = [*windows, *_same_trial(starts, codes).tolist()]
    events = _merge(np.arange(n_rows), same)
    if "trial" in columns:
        events = _join(events, _cells(n_rows, cells, codes, columns["trial"]))
    first = pd.Series(onsets).groupby(events).transform("min").to_numpy()
    order = np.lexsort((starts, events, first, cells))
    units, name, strata = _find_units(events, codes, order, levels, given)
    if isinstance(unit, str) and unit == "trial":
        units, name = events, unit
    elif unit is not None:
        values, name = read_groups(trials, unit, argument="unit")
        units = _join(events, _cells(n_rows, cells, codes, values))
    left_out, group_name = given or (None, "block")
    return Design(left_out, group_name, events, units, name, strata, starts, order)


def _cells(n_rows: int, *keys: ArrayLike) -> np.ndarray:
    """Give each combination of some keys a number, in order of appearance."""
    cells = np.zeros(n_rows, int)
    for key in keys:
        codes = pd.factorize(np.asarray(key), use_na_sentinel=False)[0]
        cells = pd.factorize(cells * n_rows + codes)[0]
    return cells


def _merge(labels: np.ndarray, pairs: ArrayLike) -> np.ndarray:
    """Give one label to all the rows that these pairs of rows connect."""
    ends, size = labels[np.reshape(pairs, (-1, 2)).astype(int)], labels.max() + 1
    graph = sparse.coo_array((np.ones(len(ends)), tuple(ends.T)), (size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1][labels]


def _join(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Give one label to the rows that agree in either."""
    return _merge(labels, _neighbours(others, 0.5))


def _neighbours(places: np.ndarray, reach: float) -> np.ndarray:
    """Give the consecutive pairs of rows (n, 2) that lie under ``reach`` apart."""
    order = np.argsort(places, kind="stable")
    return np.c_[order[:-1], order[1:]][np.diff(places[order]) < reach]


def _refuse_copies(starts: np.ndarray, sources: np.ndarray) -> None:
    close = _neighbours(starts, 0.025)  # allows for the delay of a causal filter
    across = close[sources[close[:, 0]] != sources[close[:, 1]]]
    equal = np.unique(np.sort(_neighbours(starts, 1e-4)), axis=0)
    in_step = np.all(np.diff(equal, axis=0) == 1, axis=1).sum()
    if len(across) > 2 or len(equal) > 0.4 * len(starts) or in_step >= _REPEATED_RUN:
        copies = np.sort(across if len(across) > 2 else equal)
        first, second = copies[copies[:, 0].argmin()]
        raise ValueError(
            f"Trials {first} and {second} hold the same EEG, as do {len(copies) - 1} "
            "more pairs: one recording is given twice, perhaps in another format or "
            "under another filter. Give each recording once."
        )


def _windows_in_list(
    trials: Trials, codes: np.ndarray, onsets: np.ndarray, cells: np.ndarray
) -> list[tuple[int, int]]:
    """Pair the rows of Epochs in a list that are other windows on the same events."""
    parts, pairs = trials.parts, []
    if find_members(trials) is None:
        return []
    rows = np.split(
        np.arange(len(codes)), np.cumsum([len(part) for part in parts[:-1]])
    )
    samples = np.concatenate([part.events[:, 0] for part in parts])
    keys = _cells(len(codes), cells, codes, samples)
    for (one, a), (other, b) in combinations(zip(parts, rows, strict=True), 2):
        if one.tmin != other.tmin:
            _, in_a, in_b = np.intersect1d(keys[a], keys[b], return_indices=True)
            if len(in_a) > 0.8 * min(len(a), len(b)):
                pairs += list(zip(a[in_a], b[in_b], strict=True))
        elif len(a) == len(b) and abs(abs(onsets[a[0]] - onsets[b[0]]) - 1) < 0.02:
            moved = np.ptp(samples[a] - samples[b]) == 0  # along by one window
            if moved and (codes[a] == codes[b]).all() and (cells[a] == cells[b]).all():
                pairs += list(zip(a, b, strict=True))
    return pairs


def _with_recordings(
    levels: dict[str, np.ndarray], members: np.ndarray, onsets: np.ndarray, shared: list
) -> dict[str, np.ndarray]:
    """Add the recordings of a list to the levels, if the metadata misses them."""
    pairs, sizes = np.reshape(shared, (-1, 2)).astype(int), np.bincount(members)
    ends = np.sort(members[pairs])
    _, kind, counts = np.unique(ends, axis=0, return_inverse=True, return_counts=True)
    pairs = pairs[counts[kind] >= 0.3 * sizes[ends].min(axis=1)]
    cells = _cells(len(members), *levels.values())
    if "run" in levels:  # a run that goes on in the next member was only sliced
        goes_on = (np.diff(cells) == 0) & (np.diff(onsets) > 0)
        seams = np.flatnonzero(goes_on & (np.diff(members) != 0))
        pairs = np.r_[pairs, np.c_[seams, seams + 1]]
    recordings = _merge(members, pairs)
    ranked, n_rows = list(levels.items()), len(members)
    # They rank below each level that is constant within them.
    depth = 0
    for name, values in ranked:
        if (
            name != "subject"
            and _cells(n_rows, recordings, values).max() > recordings.max()
        ):
            break
        depth += 1
    ranked.insert(depth, ("recording", recordings + 1))
    return dict(ranked)


def _timed_links(data: np.ndarray, onsets: np.ndarray, cells: np.ndarray) -> list[Link]:
    """Link the trials that touch or overlap by their events, if the samples agree.

    The events of an EpochsArray often just number the trials.
    """
    pairs = _neighbours(onsets + cells * (np.ptp(onsets) + 3), _TOUCHING)
    links = [(early, late, onsets[late] - onsets[early]) for early, late in pairs]
    n_times, agreements = data.shape[-1], []
    for early, late, lag in links[:: len(links) // 100 + 1]:
        if (shift := round(lag * n_times)) < n_times - 2:
            pair = np.stack([data[early, :, shift:], data[late, :, : n_times - shift]])
            first, second = pair - pair.mean(axis=-1, keepdims=True)
            size = np.linalg.norm(first) * np.linalg.norm(second)
            agreements.append(np.vdot(first, second) / (size or 1))
    return links if not agreements or np.median(agreements) > 0.4 else []


def _same_trial(starts: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Pair the neighbouring windows that one cue covers.

    Rows that merely touch may be trials in quick succession. They are windows if
    their classes agree more often than chance has it.
    """
    pairs = _neighbours(starts, _TOUCHING)
    agree = codes[pairs[:, 0]] == codes[pairs[:, 1]]
    touch = np.diff(starts[pairs])[:, 0] > 0.75
    by_chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
    windows = stats.binom.sf(agree[touch].sum() - 1, touch.sum(), by_chance) < _RARE
    return pairs[agree & (windows | ~touch)]


def _find_units(
    events: np.ndarray,
    codes: np.ndarray,
    order: np.ndarray,
    levels: dict[str, np.ndarray],
    groups: tuple[np.ndarray, str] | None,
) -> tuple[np.ndarray, str, np.ndarray]:
    """Give the units, their name, and the strata that they are shuffled within."""
    n_rows, values = len(codes), list(levels.values())
    nested = [(name, _cells(n_rows, *values[: k + 1])) for k, name in enumerate(levels)]
    if groups is not None:
        nested.append((groups[1], _cells(n_rows, groups[0])))
    units, unit, strata = events, "trial", np.zeros(n_rows, int)
    for name, cells in nested:
        if _cells(n_rows, cells, codes).max() > cells.max():
            strata = _cells(n_rows, strata, cells)
        elif (joined := _join(units, cells)).max() < units.max():
            units, unit = joined, name

    if unit == "subject":  # people come in no order of time
        return units, unit, strata
    # One row stands for each unit, in order of time within its stratum.
    rows = order[np.sort(np.unique(units[order], return_index=True)[1])]
    rows = rows[np.argsort(strata[rows], kind="stable")]
    adjacent = np.diff(strata[rows]) == 0
    repeats = adjacent & (np.diff(codes[rows]) == 0)
    repeats &= _in_blocks(codes[rows], adjacent, repeats)
    if repeats.any():
        units, unit = _merge(units, np.c_[rows[:-1], rows[1:]][repeats]), "block"
    return units, unit, strata


def _in_blocks(
    codes: np.ndarray, adjacent: np.ndarray, repeats: np.ndarray
) -> np.ndarray | bool:
    """Tell which repeats of a class a random order does not explain."""
    total, counts = len(codes), np.bincount(codes)
    streaks = np.cumsum(np.r_[0, ~repeats])
    lengths, shares = np.bincount(streaks)[streaks], counts / total
    # Too few streaks: the runs test of Wald and Wolfowitz, for any number of classes.
    expected = adjacent.sum() * (counts @ (counts - 1)) / total / (total - 1)
    squares, cubes = np.sum(shares**2), np.sum(shares**3)
    spread = np.sqrt(adjacent.sum() * (squares + squares**2 - 2 * cubes))
    if repeats.sum() - 0.5 - expected > -special.ndtri(_RARE) * spread:
        return True
    # No short streak, which gives away blocks of two or three.
    if np.prod(shares[codes] ** ((lengths.min() - 1) / lengths)) < _RARE / 5:
        return True
    elsewhere = (counts[codes] - lengths + 1) / (total - lengths + 2)
    return (total * elsewhere**lengths < _RARE / 5)[1:]  # a lone, long streak
