#include "host/sites/module.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cstring>

namespace tutti::host {
namespace {

// The standard search would also ask a debuginfod server.
constexpr Dwfl_Callbacks local_files{.find_debuginfo = dwfl_build_id_find_debuginfo,
                                     .section_address = dwfl_offline_section_address};

LinesModule::File* open_file(const char* path) {
  Dwfl* session = dwfl_begin(&local_files);
  if (session == nullptr) return nullptr;
  Dwfl_Module* file = dwfl_report_elf(session, path, path, -1, 0, true);
  dwfl_report_end(session, nullptr, nullptr);
  if (file == nullptr) dwfl_end(session);
  return reinterpret_cast<LinesModule::File*>(file);
}

bool is_team_header(const char* source) {
  return source != nullptr && std::strstr(source, "tutti/team") != nullptr;
}

Dwarf_Word number_in(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
  return number;
}

/// Whether `scope` or an entry in it has code at `address`. If so, steps out of each inlined call
/// there for as long as `found` is in a team's header. dwarf_getscopes would miss a lambda, whose
/// entry lies inside that of a function with other addresses.
bool leave_scope(Dwarf_Die* scope, Dwarf_Files* files, Dwarf_Addr address, SourceLine& found) {
  bool has_address = false;
  Dwarf_Die child{};
  for (int end = dwarf_child(scope, &child); end == 0 && !has_address;
       end = dwarf_siblingof(&child, &child)) {
    has_address = leave_scope(&child, files, address, found);
  }
  if (dwarf_haspc(scope, address) <= 0) return has_address;
  if (dwarf_tag(scope) == DW_TAG_inlined_subroutine && is_team_header(found.source)) {
    found.source = dwarf_filesrc(files, number_in(scope, DW_AT_call_file), nullptr, nullptr);
    found.line = static_cast<int>(number_in(scope, DW_AT_call_line));
  }
  return true;
}

/// Moves on to the line that a team's template was inlined at.
void leave_team_headers(Dwarf_Die* unit, Dwarf_Addr address, SourceLine& found) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(unit, &files, nullptr) == 0) leave_scope(unit, files, address, found);
}

const char* find_function(LinesModule::File* file, std::uint64_t address, std::uint64_t* offset) {
  GElf_Sym symbol{};
  return dwfl_module_addrinfo(reinterpret_cast<Dwfl_Module*>(file), address, offset, &symbol,
                              nullptr, nullptr, nullptr);
}

// Unit by unit, as Clang writes no index of addresses.
SourceLine find_line(LinesModule::File* opened, std::uint64_t address) {
  auto* file = reinterpret_cast<Dwfl_Module*>(opened);
  SourceLine found{};
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(file, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) <= 0) continue;
    Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
    if (line == nullptr || dwarf_lineno(line, &found.line) != 0 || found.line == 0) break;
    found.source = dwarf_linesrc(line, nullptr, nullptr);
    if (is_team_header(found.source)) leave_team_headers(unit, address - bias, found);
    break;
  }
  return found;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const LinesModule tutti_lines_module{open_file, find_line,
                                                                               find_function};

}  // namespace tutti::host
