#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "machine/platform.hpp"
#include "machine/xml/element.hpp"

namespace tutti::machine::xml {

/// Reads the profiles that a file names or holds, and checks them for their use.
class Profiles {
 public:
  enum class Figure : std::uint8_t { speed, bandwidth, latency };

  Profiles(Platform& platform, const FileReader& read_file)
      : platform_(platform), read_file_(read_file) {}

  /// Of a <host>, <link> or <backbone>. Null if it lacks the attribute.
  const Profile* named_by(const Element& element, std::string_view attribute, Figure figure);
  /// Reads a <trace>.
  void declare(const Element& trace);
  /// The one that a <trace_connect> names.
  const Profile* connected_by(const Element& element, Figure figure) const;

 private:
  const Profile* from_file(const Element& element, std::string_view attribute);

  Platform& platform_;
  const FileReader& read_file_;
  std::map<std::string, const Profile*, std::less<>> files_, traces_;
};

/// Refuses a host or link that a file of events turns off and on.
void refuse_state_file(const Element& element);
[[noreturn]] void refuse_outages(const Element& element, std::string_view attribute);

}  // namespace tutti::machine::xml
