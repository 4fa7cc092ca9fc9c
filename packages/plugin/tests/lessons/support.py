"""Drive `learn` and `review` through the command line."""

from testbed import teacher

from ..support import run_json


class Teacher(teacher.Teacher):
    def learn(self, *proposals, options=()):
        self.script = proposals
        return run_json("learn", *options)


def waiting(*options):
    return [proposal["text"] for proposal in run_json("review", *options)]


def remembered(*options):
    return [each["text"] for each in run_json("memories", *options)]
