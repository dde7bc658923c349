#include "machine/xml/profiles.hpp"

#include "machine/limits.hpp"

namespace tutti::machine::xml {
namespace {

using Figure = Profiles::Figure;

const Profile* checked(const Profile* profile, Figure figure, const Element& element,
                       std::string_view attribute) {
  if (profile == nullptr) return nullptr;
  const auto require_within = [&](double least, double most, std::string_view what) {
    if (profile->most() <= most && (profile->least() >= least || profile->least() == 0)) return;
    element.refuse(attribute,
                   fmt::format("its values must be {}, from {} to {}", what, least, most));
  };
  if (figure == Figure::latency) {
    require_within(0, most_latency, "latencies in seconds");
    return profile;
  }
  if (figure == Figure::bandwidth) require_within(least_rate, most_rate, "0, or bytes a second");
  if (figure == Figure::speed) require_within(1e-6, 10, "0, or fractions of the host's speed");
  if (profile->ends_at_zero()) {
    element.refuse(attribute, "it comes to stay at 0, so that work would never end");
  }
  return profile;
}

}  // namespace

void refuse_outages(const Element& element, std::string_view attribute) {
  element.refuse(attribute,
                 "not supported: hosts and links cannot fail; for a pause, let a profile of the "
                 "speed or the bandwidth fall to 0");
}

void refuse_state_file(const Element& element) {
  if (element.has("state_file")) refuse_outages(element, "state_file");
}

const Profile* Profiles::named_by(const Element& element, std::string_view attribute,
                                  Figure figure) {
  if (!element.has(attribute)) return nullptr;
  return checked(from_file(element, attribute), figure, element, attribute);
}

const Profile* Profiles::from_file(const Element& element, std::string_view attribute) {
  if (!read_file_) return nullptr;
  const std::string name(trim(element.text(attribute)));
  const auto [found, is_new] = files_.try_emplace(name);
  if (is_new) {
    found->second = element.parse(attribute, [&](std::string_view /*text*/) {
      return platform_.add_profile(Profile(read_file_(name), {name}));
    });
  }
  return found->second;
}

void Profiles::declare(const Element& trace) {
  trace.allow_attributes({"id", "file", "periodicity"});
  const auto parse_periodicity = [](std::string_view text) {
    const std::optional<double> seconds = parse_number<double>(trim(text));
    if (!seconds || *seconds != *seconds) {
      fail(ErrorClass::arg, "{} is not a number of seconds", quote(text));
    }
    return *seconds;
  };
  const double periodicity = trace.parse("periodicity", parse_periodicity, 0.0);
  const auto [text, place] = trace.content();
  if (trace.has("file") && !trim(text).empty()) trace.refuse("file", "the trace has lines too");
  // As in SimGrid, a file has to state its own periodicity.
  const Profile* profile = trace.has("file")
                               ? from_file(trace, "file")
                               : platform_.add_profile(Profile(text, place, periodicity));
  if (!traces_.emplace(trace.name("id"), profile).second) {
    trace.refuse("id", "there is already a trace " + quote(trace.text("id")));
  }
}

const Profile* Profiles::connected_by(const Element& element, Figure figure) const {
  const auto found = traces_.find(element.text("trace"));
  if (found == traces_.end()) {
    element.refuse("trace", "there is no trace " + quote(element.text("trace")));
  }
  return checked(found->second, figure, element, "trace");
}

}  // namespace tutti::machine::xml
