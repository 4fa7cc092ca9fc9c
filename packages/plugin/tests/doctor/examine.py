from functools import partial

from magic_hermes.doctor.checks import Clock, run_checks
from magic_hermes.doctor.environment import Environment


def examine(world, *checks, python=None, seconds=300):
    """The rows of these checks alone, each as it would be printed, by id."""
    environment = Environment(world.hermes, python and str(python), Clock(seconds), full=False)
    jobs = {check.__name__.removeprefix("check_"): partial(check, environment) for check in checks}
    return {row.id: f"{row.status} {row.message}" for row in run_checks(jobs, environment.clock)}


def statuses(rows):
    return {id: row[:4] for id, row in rows.items()}
