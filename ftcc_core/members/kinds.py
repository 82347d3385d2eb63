"""Picks the kind of member that a plugin needs."""

from ftcc_core.members.joint import JointMember
from ftcc_core.members.member import Member
from ftcc_core.members.sharded.member import ShardedMember
from ftcc_core.members.spec import MemberSpec


def member_type(spec: MemberSpec) -> type[Member]:
    return JointMember if spec.plugin.joint else ShardedMember
