#include "host/bootstrap/module.hpp"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "base/error.hpp"

namespace tutti::host {

std::string library_folder() {
  Dl_info symbol{};
  if (dladdr(reinterpret_cast<void*>(&library_folder), &symbol) == 0) return {};
  void* library = dlopen(symbol.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return {};
  std::array<char, PATH_MAX> folder{};
  dlinfo(library, RTLD_DI_ORIGIN, folder.data());
  dlclose(library);
  // The loader may have come by a link, as those in tutti/stand-in are.
  const std::string_view name = symbol.dli_fname;
  const std::string found = fmt::format("{}/{}", folder.data(), name.substr(name.rfind('/') + 1));
  if (realpath(found.c_str(), folder.data()) == nullptr) return {};
  // The libraries of the other ABIs lie in tutti/ABI.
  const std::string_view file = folder.data();
  const std::string_view own = file.substr(0, file.rfind('/'));
  const std::string_view above = own.substr(0, own.rfind('/'));
  const bool is_aside = own.ends_with("/tutti/mpich") || own.ends_with("/tutti/openmpi");
  return std::string(is_aside ? above.substr(0, above.rfind('/')) : own);
}

void* load_module(const std::string& folder, std::string_view name, const char* symbol) {
  // Libraries that libfabric needs take over SIGSEGV, SIGINT and others as they are loaded.
  std::array<struct sigaction, SIGSYS + 1> handlers{};
  for (int signal = 1; signal <= SIGSYS; ++signal) sigaction(signal, nullptr, &handlers[signal]);
  const std::string path = fmt::format("{}/tutti/libtutti_{}.so", folder, name);
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  for (int signal = 1; signal <= SIGSYS; ++signal) {
    struct sigaction now {};
    sigaction(signal, nullptr, &now);
    if (now.sa_handler != handlers[signal].sa_handler)
      sigaction(signal, &handlers[signal], nullptr);
  }
  void* address = module == nullptr ? nullptr : dlsym(module, symbol);
  if (address == nullptr) fail(ErrorClass::other, "{}", dlerror());
  return address;
}

}  // namespace tutti::host
