#pragma once

#include <cstdint>
#include <initializer_list>
#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "machine/text.hpp"

namespace tutti::machine::xml {

class Document;

/// An XML element that knows its line, and refuses what its reader does not expect.
class Element {
 public:
  using Words = std::initializer_list<std::string_view>;

  Element(const Document& document, pugi::xml_node node) : document_(&document), node_(node) {}

  std::string_view tag() const;
  bool is(Words tags) const;
  FileLine place() const;
  /// The attribute's line, or the element's if it is absent.
  FileLine place(std::string_view attribute) const;

  /// Refuses text between them.
  std::vector<Element> children() const;
  /// The text between its tags, and the line on which that begins. Refuses any child.
  std::pair<std::string, FileLine> content() const;
  /// Refuses any other attribute, and one that is given twice.
  void allow_attributes(Words names) const;
  /// Refuses any other child.
  void allow_children(Words tags) const;
  /// Refuses the element as unsupported, unknown, or out of place in its parent.
  [[noreturn]] void refuse_as_unexpected() const;

  /// Whether the attribute is there and not empty.
  bool has(std::string_view attribute) const;
  /// Refuses an element that lacks the attribute, or leaves it empty.
  void require(std::string_view attribute) const;
  /// Refuses an element that lacks the attribute.
  std::string_view text(std::string_view attribute) const;
  /// The same, and it refuses a text that is empty, or too long for a name.
  std::string_view name(std::string_view attribute) const;
  /// One of the words, whatever its case in the file. The first is the default.
  std::string_view choice(std::string_view attribute, Words words) const;

  /// Applies a parser to the attribute, and adds the place to an Error that it throws.
  template <class Parser>
  auto parse(std::string_view attribute, Parser parser) const {
    const std::string_view value = text(attribute);
    try {
      return parser(value);
    } catch (const Error& error) {
      refuse(attribute, error.what());
    }
  }

  template <class Parser, class Value>
  Value parse(std::string_view attribute, Parser parser, Value absent) const {
    return has(attribute) ? parse(attribute, parser) : absent;
  }

  [[noreturn]] void refuse(std::string_view attribute, std::string_view cause) const;

 private:
  const Document* document_;
  pugi::xml_node node_;
};

/// A parsed file. A DOCTYPE is skipped: nothing is fetched, and no entity of its own is expanded.
class Document {
 public:
  Document(std::string_view file_name, std::string_view bytes);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  Element root() const;
  /// Where a name or value of the tree is. They all point into the parser's copy of the text.
  FileLine place_of(const char* letter) const { return place_at(letter - text_); }

 private:
  void find_line_ends(std::string_view bytes, pugi::xml_encoding encoding);
  FileLine place_at(std::ptrdiff_t offset) const;

  std::string_view file_name_;
  const char* text_ = nullptr;
  std::vector<std::uint32_t> line_ends_;
  pugi::xml_document tree_;
};

}  // namespace tutti::machine::xml
