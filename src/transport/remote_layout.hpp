#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "datatype/layout.hpp"

namespace tutti::transport {

/// Follows the layout of a datatype in another process. It reads only the parts that it passes, so
/// the type's owner prepares nothing, and a huge type costs no more than the bytes that are wanted.
class RemoteLayout {
 public:
  /// Copies from the other process. False if it cannot, or if the type may have been freed.
  using Read = std::function<bool(const void* from, void* to, Count bytes)>;
  /// Takes the next run, by its offset from the first element's origin. False ends the walk.
  using Visit = std::function<bool(Offset offset, Count bytes)>;

  RemoteLayout(Read read, Visit visit) : read_(std::move(read)), visit_(std::move(visit)) {}

  /// Visits the packed bytes [first, first + length). False if either function has returned that.
  bool walk(const datatype::ElementLayout* remote, Count first, Count length);

 private:
  using Pattern = datatype::Pattern;

  /// A node, with the stretch of its arrays that was needed last.
  struct Copy {
    datatype::NodeHead head;
    Count first = 0;
    std::vector<Offset> offsets;
    std::vector<Pattern> parts;
  };

  Copy* copy_of(const datatype::NodeHead* node);
  bool load(Copy& node, Count index);
  bool find_in_list(Copy& node, Count& index, Count& first);
  bool repeat(Offset origin, const Pattern& body, Offset stride, Count first, Count length);
  bool walk(Offset origin, const Pattern& pattern, Count first, Count length);

  Read read_;
  Visit visit_;
  std::unordered_map<const datatype::NodeHead*, Copy> nodes_;
};

}  // namespace tutti::transport
