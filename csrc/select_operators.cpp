// qpdf makes an object of every operand, and nearly all of a page's are those of text and paths.
#include "select_operators.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

namespace pss {
namespace {

enum Kind : unsigned char { REGULAR, SPACE, DELIMITER };

const std::array<Kind, 256> KINDS = [] {
    std::array<Kind, 256> kinds{};
    for (const unsigned char c : std::string_view(" \t\n\f\r\0", 6)) kinds[c] = SPACE;
    for (const unsigned char c : std::string_view("()<>[]{}/%\v")) kinds[c] = DELIMITER;
    return kinds;
}();
constexpr size_t NONE = std::string_view::npos, MOST_NESTING = 32;

Kind kind_of(char c) { return KINDS[static_cast<unsigned char>(c)]; }

size_t end_of_word(std::string_view content, size_t at) {
    while (at < content.size() && kind_of(content[at]) == REGULAR) ++at;
    return at;
}

size_t end_of_string(std::string_view content, size_t at) {
    for (size_t depth = 0; at < content.size(); ++at) {
        const char c = content[at];
        at += c == '\\', depth += c == '(';
        if (c == ')' && --depth == 0) return at + 1;
    }
    return NONE;
}

size_t end_of_hex_string(std::string_view content, size_t at) {
    while (++at < content.size() && content[at] != '>') {
        const int c = content[at], small = c | 32;
        if (!(c >= '0' && c <= '9') && !(small >= 'a' && small <= 'f') &&
            kind_of(content[at]) != SPACE)
            return NONE;
    }
    return at < content.size() ? at + 1 : NONE;
}

bool is_operand(std::string_view word) {
    size_t digits = 0, points = 0;
    for (const char c : word) digits += c >= '0' && c <= '9', points += c == '.';
    const size_t signs = word[0] == '-' || word[0] == '+';
    if (digits) return points <= 1 && signs + digits + points == word.size();
    return word == "true" || word == "false" || word == "null";
}

}  // namespace

std::optional<std::string> select_operators(std::string_view content,
                                            const std::vector<std::string>& wanted) {
    std::unordered_set<std::string_view> seen;
    std::string selected, open;  // the brackets that are yet to be closed
    size_t start = 0;            // of the current instruction
    for (size_t at = 0, end; at < content.size(); at = end) {
        const char c = content[at];
        const bool is_double =
            (c == '<' || c == '>') && content.substr(at + 1, 1) == std::string_view(&c, 1);
        end = at + 1 + is_double;
        if (kind_of(c) == SPACE) {
            start += start == at;
        } else if (kind_of(c) == REGULAR) {
            const std::string_view word = content.substr(at, (end = end_of_word(content, at)) - at);
            if (is_operand(word)) continue;
            // Other readers take "1.2.3" for a number, and so the operands before it for the next
            // operator's.
            const bool is_word = (word[0] | 32) >= 'a' && (word[0] | 32) <= 'z';
            if (!open.empty() || word == "BI" || word == "ID" ||
                !(is_word || word == "'" || word == "\""))
                return std::nullopt;
            const std::string_view instruction = content.substr(start, end - start);
            if (std::find(wanted.begin(), wanted.end(), word) != wanted.end() &&
                seen.insert(instruction).second)
                (selected += instruction) += '\n';
            start = end;
        } else if (c == '/') {
            end = end_of_word(content, end);
        } else if (c == '%') {
            end = std::min(content.find_first_of("\r\n", at), content.size());
        } else if (c == '[' || (c == '<' && is_double)) {
            open += c == '[' ? ']' : '>';
        } else if (c == '(' || c == '<') {
            end = c == '(' ? end_of_string(content, at) : end_of_hex_string(content, at);
        } else if (!open.empty() && c == open.back() && (c == ']' || is_double)) {
            open.pop_back();
        } else {
            return std::nullopt;
        }
        if (end == NONE || open.size() > MOST_NESTING) return std::nullopt;
    }
    if (start < content.size()) return std::nullopt;
    return selected;
}

}  // namespace pss
