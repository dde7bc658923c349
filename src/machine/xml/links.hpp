#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "machine/platform.hpp"
#include "machine/xml/element.hpp"
#include "machine/xml/profiles.hpp"

namespace tutti::machine::xml {

/// The links that a file declares, by the names that its routes use for them.
class Links {
 public:
  /// The link that a step of a route uses, and the one that the same step uses on the way back.
  struct Step {
    LinkId there;
    LinkId back;
  };

  Links(Platform& platform, Profiles& profiles);

  /// Reads a <link> or a <backbone>. Returns it, or its upward half.
  LinkId declare(const Element& element);
  /// Adds both halves of a split-duplex link, as NAME_UP and NAME_DOWN.
  Step add_split_duplex(const std::string& name, Link link, FileLine place);
  /// Makes a link that the platform already has known by a name.
  void add_name(const std::string& name, LinkId link, FileLine place);
  /// Gives profiles to the link that an attribute names, or to both its halves.
  void vary(const Element& element, std::string_view attribute, const Profile* bandwidth,
            const Profile* latency);

  /// The link that an attribute names.
  LinkId find(const Element& element, std::string_view attribute) const;
  /// Reads a <link_ctn>.
  Step read_step(const Element& element) const;

 private:
  struct Entry {
    LinkId link;
    std::optional<LinkId> down;  ///< If it is split-duplex; `link` then goes up.
    int line;
  };

  void add_entry(const std::string& name, Entry entry, FileLine place);
  const Entry& entry_of(const Element& element, std::string_view attribute) const;

  Platform& platform_;
  Profiles& profiles_;
  std::map<std::string, Entry, std::less<>> entries_;
};

}  // namespace tutti::machine::xml
