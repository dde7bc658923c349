#pragma once

#include <array>
#include <list>
#include <map>
#include <span>

#include "base/text_file.hpp"
#include "replay/slots.hpp"
#include "replay/stream.hpp"

// The actions of SimGrid's time-independent traces, as its version 3.32 reads them.

namespace tutti::cli {

/// One line, after its rank.
struct SimgridAction {
  FileLine place;
  std::string_view name;
  std::span<const std::string_view> arguments;

  /// Whether it can only be from the time before messages had tags.
  bool lacks_tag() const;
};

/// What holds for all ranks.
struct SimgridTrace {
  bool has_tags = true;
  std::vector<Count> sends_to;  ///< By rank.

  Count ranks() const { return std::ssize(sends_to); }
};

/// Turns one rank's actions into its stream. Throws an Error with the file and the line.
class SimgridRank {
 public:
  SimgridRank(int rank, SimgridTrace& trace) : rank_(rank), trace_(trace) {}

  void add(const SimgridAction& action);
  /// When all ranks have all their actions.
  replay::Stream finish(std::string_view path);

 private:
  class Reader;
  /// A request's source, destination and tag, by which a wait names it.
  using Key = std::array<Count, 3>;

  bool add_local(std::string_view name, const Reader& reader);
  bool add_message(std::string_view name, const Reader& reader);
  void add_exchange(const Reader& reader);
  void add_wait(bool is_test, const Reader& reader);
  void wait_for_all();
  bool add_reduction(std::string_view name, const Reader& reader);
  bool add_uniform(std::string_view name, const Reader& reader);
  bool add_varying(std::string_view name, const Reader& reader);
  void write(const replay::Event& event);

  int rank_;
  SimgridTrace& trace_;
  replay::StreamWriter stream_{mebibyte};
  replay::Gap gap_;
  Count default_type_bytes_ = 1;
  replay::Slots slots_;
  std::map<Key, std::list<Count>> requests_;
  Count messages_ = 0;
  Count named_receives_ = 0;
  std::vector<Count> unnamed_receives_;  ///< By their numbers among the messages.
};

}  // namespace tutti::cli
