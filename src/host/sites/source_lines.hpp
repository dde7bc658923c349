#pragma once

#include <map>
#include <optional>
#include <string>

#include "diagnosis/testimony.hpp"
#include "host/sites/module.hpp"

namespace tutti::host {

/// Puts the places of `Sites::place_of` into words. It is for one thread at a time.
class SourceLines {
 public:
  /// `library_folder` is as for `load_module`.
  explicit SourceLines(std::string library_folder) : folder_(std::move(library_folder)) {}

  /// "heat.c:41"; without debug information "exchange+0x3a"; without symbols "heat+0x1a2b".
  const std::string& describe(const std::string& place);
  void describe_places(diagnosis::Testimony& testimony);
  /// The mangled name of the function there, or nothing. It reads no debug information.
  std::string_view symbol_at(const std::string& path, std::uint64_t address);

 private:
  LinesModule::File* open(const std::string& path);
  std::string look_up(const std::string& place);
  const LinesModule* module();

  std::string folder_;
  std::optional<const LinesModule*> module_;
  std::map<std::string, LinesModule::File*> files_;
  std::map<std::string, std::string> descriptions_;
};

}  // namespace tutti::host
