#include "check/reporter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/settings.hpp"

namespace tutti::check {

std::string Reporter::at(platform::Site site) const {
  const std::string place = sites_.describe(site);
  return place.empty() ? place : " at " + place;
}

void Reporter::end_job(std::string_view fault, std::initializer_list<Party> parties) const {
  std::size_t rank_width = 0;
  std::size_t deed_width = 0;
  for (const Party& party : parties) {
    rank_width = std::max(rank_width, std::to_string(party.rank).size());
    deed_width = std::max(deed_width, party.deed.size());
  }
  std::string text = fmt::format("check: {}", fault);
  for (const Party& party : parties) {
    const std::string place = sites_.describe(party.site);
    text += fmt::format("\n  rank {:<{}}  ", party.rank, rank_width);
    text += place.empty() ? party.deed : fmt::format("{:{}}    {}", party.deed, deed_width, place);
  }
  if (suspects_reordering_) text += reordering_advice;
  // Names come from the program, and must not steer the terminal.
  std::ranges::replace_if(
      text, [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 0x7f; },
      '?');
  bootstrap_.abort(1, text);
  __builtin_unreachable();  // GCC ignores [[noreturn]] on a virtual function.
}

}  // namespace tutti::check
