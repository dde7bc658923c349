#include "host/sites/call_sites.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <strings.h>
#include <unwind.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "host/bootstrap/module.hpp"

namespace tutti::host {
namespace {

/// Deeper than any call goes inside the library, its bindings and a few tools.
constexpr std::size_t most_frames = 64;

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

bool is_named_like_mpi(const char* function) {
  return function != nullptr &&
         (strncasecmp(function, "mpi_", 4) == 0 || strncasecmp(function, "pmpi_", 5) == 0);
}

/// The Fortran bindings and the teams, which lie beside the library or below it.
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
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&walk_stack), &own);
  const std::string path = full_path(file->l_name);
  Frame frame{.site = {hash_of_path(path), reinterpret_cast<std::uintptr_t>(call) - file->l_addr},
              .function = symbol.dli_sname};
  if (symbol.dli_fbase == own.dli_fbase) {
    frame.owner = Frame::Owner::library;
  } else if (is_named_like_mpi(symbol.dli_sname) || is_binding(path)) {
    frame.owner = Frame::Owner::wrapper;
  }
  return frame;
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
  for (const void* address : std::span(stack.frames).first(stack.depth)) {
    const Frame frame = frame_at(address);
    if (frame.owner == Frame::Owner::program) {
      found.site = frame.site;
      break;
    }
    if (frame.owner == Frame::Owner::library && found.call.empty() &&
        is_named_like_mpi(frame.function)) {
      found.call = frame.function + (*frame.function == 'P' ? 1 : 0);
    }
  }
  return found;
}

platform::Site CallSites::site_of(const void* return_address) {
  const Frame frame = frame_at(return_address);
  if (frame.owner == Frame::Owner::program) return frame.site;
  return caller().site;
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
