#pragma once

#include <deque>
#include <map>

#include "check/digest.hpp"
#include "check/operation.hpp"

namespace tutti::check {

/// Tells receivers where each message comes from and what it holds, and checks what they are told.
class Messages final : message::NoteReader {
 public:
  Messages(message::Endpoint& endpoint, const Reporter& reporter);

  /// Just before the send starts.
  void announce(const Operation& send);
  /// For a receive that got its message.
  void check_types(const Operation& receive, const message::Status& status) const;

  /// Returns when all that this rank has sent can be found by its receivers' next poll.
  void see_off();
  /// Ends the job if a message has arrived that no receive has asked for.
  void check_all_received(const Origin& finalization);
  [[noreturn]] void report_unreceived(const message::UnexpectedMessage& unexpected,
                                      const Origin& finalization) const;

 private:
  struct Note {
    Origin origin;
    Digest element;
  };
  static_assert(sizeof(Note) <= message::max_note_bytes);
  static_assert(std::has_unique_object_representations_v<Note>);

  struct Leaving {
    explicit Leaving(std::string bytes) : note(std::move(bytes)) {}

    std::string note;
    Ref<message::Request> send;
  };
  using Ids = std::map<std::string, message::NoteId, std::less<>>;

  void write(ProcessId peer, const std::string& note, message::SendMode mode);
  message::NoteId read(ProcessId from, std::string_view bytes) override;
  /// Empty if it is not known.
  Note note_of(message::NoteId id) const;

  message::Endpoint& endpoint_;
  const Reporter& reporter_;
  std::map<ProcessId, std::string> last_written_;
  std::deque<Leaving> leaving_;
  Ids ids_;
  std::deque<Ids::iterator> notes_;  ///< By id, from `first_id_`.
  message::NoteId first_id_ = message::no_note + 1;
};

}  // namespace tutti::check
