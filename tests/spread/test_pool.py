import os
from concurrent.futures import Future
from functools import partial

import pytest
from workers import InlineWorker, batch_of, doubled

from rewardaudit.engine.spread import pool as pool_module
from rewardaudit.engine.spread.pool import Killer, Pool
from rewardaudit.engine.spread.processes import ProcessWorker
from rewardaudit.errors import ScoringError

SETUP = os.getcwd


class Unplaced(InlineWorker):
    """An actor for which the cluster has no room."""

    def submit(self, call):
        return Future()


def test_an_input_that_kills_real_processes_is_found_and_the_rest_are_done():
    pool = Pool([partial(ProcessWorker, {})] * 2)
    try:
        results = list(pool.map(SETUP, doubled, [[1, 2], [12, 13, 14], [20]]))
    finally:
        pool.close()
    [(killers, killer)] = [each for each in results if isinstance(each[1], Killer)]
    assert killers == [13]
    assert "status 9" in killer.last_death
    done = [number for _, each in results if each is not killer for number in each]
    assert sorted(done) == [2, 4, 24, 28, 40]


def test_an_accident_costs_one_batch_which_is_retried_whole():
    given = []

    def is_fatal(call):
        given.extend(filter(None, [batch_of(call, sum)]))
        return batch_of(call, sum) == [3, 4] and given.count([3, 4]) == 1

    pool = Pool([partial(InlineWorker, is_fatal)] * 2)
    results = pool.map(SETUP, sum, [[1, 2], [3, 4], [5, 6]])
    assert sorted(total for _, total in results) == [3, 7, 11]
    assert sorted(given) == [[1, 2], [3, 4], [3, 4], [5, 6]]


def test_an_input_is_not_blamed_for_workers_that_went_with_one_machine():
    started = []

    def start():
        started.append(InlineWorker() if len(started) < 6 else Unplaced())
        return started[-1]

    pool = Pool([start] * 6)
    list(pool.map(SETUP, sum, [[each] for each in range(500)]))
    for worker in started[:5]:
        worker.close()
    assert list(pool.map(SETUP, sum, [[7]])) == [([7], 7)]


def test_workers_take_turns():
    given = [[], [], []]
    pool = Pool(
        partial(InlineWorker, lambda call, own=own: own.extend(batch_of(call, sum)))
        for own in given
    )
    list(pool.map(SETUP, sum, [[each] for each in range(30)]))
    assert list(map(len, given)) == [10, 10, 10]


def test_a_worker_without_a_machine_holds_up_nothing():
    results = Pool([Unplaced, InlineWorker]).map(SETUP, sum, [[1], [2], [3]])
    assert [total for _, total in results] == [1, 2, 3]


def test_waiting_for_a_first_worker_ends(monkeypatch):
    monkeypatch.setattr(pool_module, "_SECONDS_FOR_A_FIRST_WORKER", 0)
    with pytest.raises(ScoringError, match="No worker has started"):
        Pool([Unplaced]).prepare(SETUP)


def test_workers_that_die_while_loading_end_the_run_and_blame_no_input():
    pool = Pool([partial(InlineWorker, lambda call: call is SETUP)] * 2)
    with pytest.raises(ScoringError, match=r"keeps dying before it scores.*It was killed"):
        next(pool.map(SETUP, sum, [[1], [2]]))


def test_an_error_is_no_death_and_leaves_nothing_behind():
    pool = Pool([InlineWorker] * 2)
    with pytest.raises(ScoringError, match=r"In a worker on .*TypeError"):
        list(pool.map(SETUP, sum, [["a"], ["b"], ["c"]]))
    assert list(pool.map(SETUP, sum, [[1]])) == [([1], 1)]
