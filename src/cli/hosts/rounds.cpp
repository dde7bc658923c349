#include "cli/hosts/rounds.hpp"

#include "host/bootstrap/wire.hpp"

namespace tutti::cli {

std::optional<Message> Rounds::add_cards(const Message& message) {
  auto [round, cards] = fields_of<int, std::vector<std::string>>(message);
  Table& table = tables_[round];
  table.cards.resize(layout_.size());
  for (std::size_t index = 0; index < cards.size(); ++index) {
    table.cards[ranks_.at(message.host).at(index)] = std::move(cards[index]);
  }
  if (++table.hosts < layout_.host_count()) return std::nullopt;
  const std::string packed = host::wire::pack_cards(table.cards);
  tables_.erase(round);
  return compose(Kind::card_table, all_hosts, round, packed);
}

std::optional<Rounds::Absence> Rounds::check_attendance(const Message& message) {
  if (message.kind == Kind::round_opened) {
    opened_ = std::max(opened_, std::get<0>(fields_of<int>(message)));
  } else {
    const auto [rank, rounds] = fields_of<int, int>(message);
    if (!earliest_end_ || rounds < earliest_end_->rounds) earliest_end_ = {rank, rounds};
  }
  return earliest_end_ && earliest_end_->rounds < opened_ ? earliest_end_ : std::nullopt;
}

}  // namespace tutti::cli
