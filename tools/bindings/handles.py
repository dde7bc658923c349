"""Writes an ABI's predefined handles as C++ data. The casts in mpi.h are not constant in C++."""

from collections.abc import Iterator

from .abi import Table, handle_groups, members, number_of, objects

OPENING = """\
// Generated from the tables in api/.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace tutti::abi {

struct NamedHandle {
  std::string_view name;
  std::uint32_t value;
};

/// The objects whose addresses are the predefined handles of one type, if the ABI has such.
template <class Value>
struct Objects;
"""


def handle_lists(abi: Table) -> str:
    lines = [OPENING]
    for c_type, group in handle_groups(abi).items():
        handles = members(group)
        lines.append(f"inline constexpr std::array<NamedHandle, {len(handles)}>")
        lines.append(f"{c_type.removeprefix('MPI_').lower()}_handles{{{{")
        lines += [f'    {{"{name}", {number_of(value):#x}}},' for name, value in handles.items()]
        lines.append("}};\n")
    classes = [name for name in abi["constants"]["Error classes"] if name != "MPI_ERR_LASTCODE"]
    lines.append(f"inline constexpr std::array error_classes{{{', '.join(classes)}}};\n")
    return "\n".join([*lines, *object_lists(abi), "}  // namespace tutti::abi\n"])


def object_lists(abi: Table) -> Iterator[str]:
    for c_type, group in handle_groups(abi).items():
        own = {item.number: item for item in objects(abi) if item.c_type == c_type}
        if not own:
            continue
        spacing = 1 << group["object_bytes"].bit_length() - 1
        addresses = [own[n].symbol if n in own else "nullptr" for n in range(max(own) + 1)]
        yield f"template <>\nstruct Objects<{c_type}> {{"
        yield f"  static constexpr std::size_t spacing = {spacing};"
        yield f"  static constexpr std::array<const int*, {len(addresses)}> by_number{{"
        yield f"      {', '.join(addresses)}}};\n}};\n"
