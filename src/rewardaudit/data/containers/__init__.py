"""Containers turn files and objects into tables of records. They know nothing of layouts."""

from rewardaudit.data.containers.file import read_file
from rewardaudit.data.containers.hub import read_hub
from rewardaudit.data.containers.objects import object_name, read_object

__all__ = ["object_name", "read_file", "read_hub", "read_object"]
