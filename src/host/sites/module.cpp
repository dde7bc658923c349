#include "host/sites/module.hpp"

#include <elfutils/libdwfl.h>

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

// Unit by unit, as Clang writes no index of addresses.
Dwarf_Line* line_at(Dwfl_Module* file, Dwarf_Addr address) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(file, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) > 0) return dwarf_getsrc_die(unit, address - bias);
  }
  return nullptr;
}

SourceLine find_line(LinesModule::File* opened, std::uint64_t address) {
  auto* file = reinterpret_cast<Dwfl_Module*>(opened);
  SourceLine found{};
  GElf_Sym symbol{};
  found.function = dwfl_module_addrinfo(file, address, &found.offset_in_function, &symbol, nullptr,
                                        nullptr, nullptr);
  Dwarf_Line* line = line_at(file, address);
  if (line != nullptr && dwarf_lineno(line, &found.line) == 0 && found.line > 0) {
    found.source = dwarf_linesrc(line, nullptr, nullptr);
  }
  return found;
}

}  // namespace

extern "C"
    [[gnu::visibility("default")]] const LinesModule tutti_lines_module{open_file, find_line};

}  // namespace tutti::host
