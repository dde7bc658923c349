"""Writes an ABI's predefined handles as C++ data. The casts in mpi.h are not constant in C++."""

from .header import Table, members

OPENING = """\
// Generated from the tables in api/.
#pragma once

#include <array>
#include <string_view>

namespace tutti::abi {

struct NamedHandle {
  std::string_view name;
  int value;
};
"""


def handle_lists(abi: Table) -> str:
    lines = [OPENING]
    for group in abi["constants"].values():
        if "type" in group:
            handles = sorted(members(group).items(), key=lambda handle: int(handle[1]))
            kind = group["type"].removeprefix("MPI_").lower()
            lines.append(f"inline constexpr std::array<NamedHandle, {len(handles)}>")
            lines.append(f"{kind}_handles{{{{")
            lines += [f'    {{"{name}", {value:#x}}},' for name, value in handles]
            lines.append("}};\n")
    return "\n".join([*lines, "}  // namespace tutti::abi\n"])
