#include "fortran/program_symbols.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tutti::fortran {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): the loader's tables hold addresses as numbers.

const link_map& main_program() {
  link_map* program = nullptr;
  dlinfo(dlopen(nullptr, RTLD_LAZY), RTLD_DI_LINKMAP, &program);
  return *program;
}

std::string_view dynamic_names(const link_map& program) {
  ElfW(Addr) start = 0;
  std::size_t length = 0;
  for (const ElfW(Dyn)* entry = program.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) start = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) length = entry->d_un.d_val;
  }
  // The loader relocates the entry only where the section is writable.
  if (start < program.l_addr) start += program.l_addr;
  return {reinterpret_cast<const char*>(start), length};
}

void* loaded_address(const ElfW(Sym) & symbol) {
  return reinterpret_cast<void*>(main_program().l_addr + symbol.st_value);
}

// NOLINTEND(performance-no-int-to-ptr)

std::string_view name_at(std::string_view names, std::size_t offset) {
  if (offset >= names.size()) return {};
  names.remove_prefix(offset);
  return {names.data(), std::min(names.find('\0'), names.size())};
}

std::span<char> map_program() {
  const int descriptor = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return {};
  struct stat status {};
  const auto bytes = static_cast<std::size_t>(fstat(descriptor, &status) == 0 ? status.st_size : 0);
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  return start == MAP_FAILED ? std::span<char>() : std::span(static_cast<char*>(start), bytes);
}

}  // namespace

bool program_links_by(bool (*matches)(std::string_view name)) {
  const std::string_view names = dynamic_names(main_program());
  for (std::size_t offset = 0; offset < names.size();) {
    const std::string_view name = name_at(names, offset);
    if (matches(name)) return true;
    offset += name.size() + 1;
  }
  return false;
}

template <class T>
std::span<const T> ProgramSymbols::items_at(std::size_t offset, std::size_t count) const {
  if (offset > file_.size() || count > (file_.size() - offset) / sizeof(T)) return {};
  return {reinterpret_cast<const T*>(file_.data() + offset), count};
}

ProgramSymbols::ProgramSymbols(bool is_wanted) {
  if (is_wanted) file_ = map_program();
  const auto header = items_at<ElfW(Ehdr)>(0, 1);
  if (header.empty()) return;
  const auto sections = items_at<ElfW(Shdr)>(header[0].e_shoff, header[0].e_shnum);
  for (const ElfW(Shdr) & table : sections) {
    if (table.sh_type != SHT_SYMTAB || table.sh_link >= sections.size()) continue;
    const ElfW(Shdr)& strings = sections[table.sh_link];
    const auto letters = items_at<char>(strings.sh_offset, strings.sh_size);
    names_ = {letters.data(), letters.size()};
    symbols_ = items_at<ElfW(Sym)>(table.sh_offset, table.sh_size / sizeof(ElfW(Sym)));
  }
}

ProgramSymbols::~ProgramSymbols() {
  if (!file_.empty()) munmap(file_.data(), file_.size());
}

void* ProgramSymbols::find_variable(std::string_view name) const {
  for (const ElfW(Sym) & symbol : symbols_) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
        name_at(names_, symbol.st_name) == name) {
      return loaded_address(symbol);
    }
  }
  return nullptr;
}

}  // namespace tutti::fortran
