#include "host/sites/call_sites.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <strings.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "host/bootstrap/module.hpp"

// The linker's name for the start of this library.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;  // NOLINT: it is reserved.

namespace tutti::host {
namespace {

/// Deeper than any call goes inside the library, its bindings and a few tools.
constexpr std::size_t most_frames = 64;
/// That a tool or a team may have between its own function and the MPI call.
constexpr std::size_t most_helper_frames = 6;

struct Stack {
  std::array<const void*, most_frames> frames{};
  std::size_t depth = 0;
};

Stack walk_stack() {
  Stack stack;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        Stack& walked = *static_cast<Stack*>(state);
        walked.frames[walked.depth++] =
            displaced<const char>(nullptr, static_cast<Offset>(_Unwind_GetIP(frame)));
        return walked.depth < most_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &stack);
  return stack;
}

/// `name` is the loader's, which is empty for the program.
std::string full_path(const char* name) {
  std::array<char, PATH_MAX> path{};
  return realpath(*name == '\0' ? "/proc/self/exe" : name, path.data()) != nullptr ? path.data()
                                                                                   : name;
}

std::uint64_t hash_of_path(const std::string& path) { return std::hash<std::string>()(path) | 1U; }

bool is_entry_point(std::string_view function) {
  return function.starts_with("MPI_") || function.starts_with("PMPI_");
}

/// It has the name of an MPI function in C or in Fortran, which has a twin that starts with P.
bool is_tool_wrapper(const char* function) {
  if (function == nullptr || strncasecmp(function, "mpi_", 4) != 0) return false;
  return is_entry_point(function) ||
         dlsym(RTLD_DEFAULT, fmt::format("p{}", function).c_str()) != nullptr;
}

/// Whether the file that is loaded at `base` has the note of src/team/environment.cpp.
bool has_team_mark(ElfW(Addr) base) {
  const auto look = [](dl_phdr_info* file, std::size_t /*size*/, void* wanted) {
    if (file->dlpi_addr != *static_cast<ElfW(Addr)*>(wanted)) return 0;
    for (const ElfW(Phdr) & segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
      const auto* start =
          displaced<const char>(nullptr, static_cast<Offset>(file->dlpi_addr + segment.p_vaddr));
      if (segment.p_type == PT_NOTE &&
          std::string_view(start, segment.p_memsz).find("Tutti") != std::string_view::npos)
        return 1;
    }
    return 0;
  };
  return dl_iterate_phdr(look, &base) == 1;
}

/// The bindings for Fortran and Java, which lie beside the library or below it.
bool is_binding(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return (name.starts_with("libmpi") || name.starts_with("libtutti")) &&
         path.starts_with(full_path(library_folder().c_str()) + "/");
}

}  // namespace

CallSites::Frame CallSites::look_at(const void* return_address) {
  const void* call = displaced(static_cast<const char*>(return_address), -1);
  Dl_info symbol{};
  link_map* file = nullptr;
  if (dladdr1(call, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) == 0) return {};
  const std::string path = full_path(file->l_name);
  Frame frame{.site = {hash_of_path(path), reinterpret_cast<std::uintptr_t>(call) - file->l_addr},
              .function = symbol.dli_sname};
  if (symbol.dli_fbase == &__ehdr_start) {
    frame.owner = Frame::Owner::library;
  } else if (is_binding(path) ||
             (has_team_mark(file->l_addr) && is_in_team(path, frame.site.offset))) {
    frame.owner = Frame::Owner::binding;
  } else if (is_tool_wrapper(symbol.dli_sname)) {
    frame.owner = Frame::Owner::tool;
  }
  return frame;
}

// Teams are linked into the program, so only the name of a function tells.
bool CallSites::is_in_team(const std::string& path, std::uint64_t offset) {
  const std::lock_guard lock(lines_mutex_);
  if (!lines_) lines_.emplace(library_folder());
  const std::string_view symbol = lines_->symbol_at(path, offset);
  constexpr std::array prefixes{"_ZN5tutti", "_ZNK5tutti", "_ZZN5tutti", "_ZZNK5tutti"};
  return std::ranges::any_of(prefixes,
                             [&](const char* prefix) { return symbol.starts_with(prefix); });
}

CallSites::Frame CallSites::frame_at(const void* return_address) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = frames_.find(return_address); known != frames_.end())
      return known->second;
  }
  const Frame frame = look_at(return_address);
  const std::lock_guard lock(mutex_);
  return frames_[return_address] = frame;
}

platform::Sites::Caller CallSites::caller() {
  const Stack stack = walk_stack();
  Caller found;
  std::size_t frames_of_program = 0;
  for (const void* address : std::span(stack.frames).first(stack.depth)) {
    const Frame frame = frame_at(address);
    if (frame.owner == Frame::Owner::program) {
      if (frames_of_program++ == 0) found.site = frame.site;
      if (frames_of_program > most_helper_frames) break;
    } else if (frame.owner != Frame::Owner::library) {
      // What looked like the program was a helper of this frame.
      frames_of_program = 0;
    } else if (frames_of_program > 0) {
      break;  // It was a callback.
    } else if (found.call.empty() && frame.function != nullptr && is_entry_point(frame.function)) {
      found.call = frame.function + (*frame.function == 'P' ? 1 : 0);
    }
  }
  return found;
}

platform::Site CallSites::site_of(const void* return_address) {
  const Frame frame = frame_at(return_address);
  if (frame.is_site) return frame.site;
  const platform::Site site = caller().site;
  const std::lock_guard lock(mutex_);
  frames_[return_address].is_site = site == frame.site;
  return site;
}

std::string CallSites::place_of(platform::Site site) {
  std::vector<std::string> names;
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* state) {
        static_cast<std::vector<std::string>*>(state)->emplace_back(file->dlpi_name);
        return 0;
      },
      &names);
  for (const std::string& name : names) {
    const std::string path = full_path(name.c_str());
    if (hash_of_path(path) == site.file) return fmt::format("{}+{:#x}", path, site.offset);
  }
  return {};
}

std::string CallSites::describe(platform::Site site) {
  const std::string place = place_of(site);
  const std::lock_guard lock(lines_mutex_);
  if (!lines_) lines_.emplace(library_folder());
  return lines_->describe(place);
}

}  // namespace tutti::host
