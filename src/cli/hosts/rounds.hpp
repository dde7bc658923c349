#pragma once

#include <map>

#include "cli/hosts/message.hpp"
#include "cli/run/layout.hpp"

namespace tutti::cli {

/// What the Roster of no single host can know of a job's rounds.
class Rounds {
 public:
  explicit Rounds(const Layout& layout) : layout_(layout), ranks_(layout.ranks_by_host()) {}

  /// Takes `cards`. The round's `card_table`, once every host has sent its own.
  std::optional<Message> add_cards(const Message& message);

  struct Absence {
    int rank = 0;
    int rounds = 0;  ///< That it joined.
  };
  /// Takes `round_opened` and `rank_ended`. A rank that has ended without joining a round that
  /// others did, if there is one.
  std::optional<Absence> check_attendance(const Message& message);

 private:
  struct Table {
    std::vector<std::string> cards;
    int hosts = 0;
  };

  const Layout& layout_;
  std::vector<std::vector<int>> ranks_;  ///< By host.
  std::map<int, Table> tables_;          ///< By round, while they are incomplete.
  int opened_ = 0;
  std::optional<Absence> earliest_end_;
};

}  // namespace tutti::cli
