#pragma once

// Placeholders, and the decisions about where a secret may go.

#include <string>
#include <string_view>
#include <vector>

#include "cordon/sandbox.hpp"

namespace cordon {

/// A shorter value turns up in other text by chance. So it is not searched for, and its placeholder is
/// longer.
inline constexpr size_t kMinDistinctSecret = 8;

/// Throws an Error for an entry of `Secret::places` that means nothing.
void require_secret_place(std::string_view place);
/// Throws an Error, which never holds the value.
void require_usable(const Secret& secret);

/// Gives each secret that lacks one a placeholder and its variable, and replaces every copy of a value.
Command with_placeholders(Command command, std::vector<Secret>& secrets);

enum class RequestPart { header, query, path, body };
std::string_view name_of(RequestPart part);
/// `field` is the name of the header or the query parameter.
bool may_swap_in(const std::vector<std::string>& places, RequestPart part, std::string_view field);

/// What a connection may do with one secret.
enum class SecretUse { swapped, other_host, clear_text };
SecretUse use_of(const Secret& secret, const Destination& to, bool is_tls);

}  // namespace cordon
