// What the inspector reads from a hostile command and a careless host.

#include <algorithm>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "sandbox/inspector/conversation.hpp"
#include "sandbox/policy/request_rules.hpp"
#include "targets.hpp"

namespace cordon::fuzz {
namespace {

using namespace inspector;

constexpr std::string_view kValue = "sk-REALrealREALreal0001";
constexpr std::string_view kPlaceholder = "sk-FAKEfakeFAKEfake0002";

/// A request as the host reads it.
struct ReceivedRequest {
  http::Request request;
  std::string body = {};
};

/// Takes a body off `stream`. False if it is cut short.
bool take_body(std::string_view& stream, ReceivedRequest& received) {
  for (bool is_last = false; !is_last;) {
    std::uint64_t size = received.request.content_length;
    const bool is_chunked = received.request.chunked;
    if (is_chunked) {
      if (stream.empty()) return false;
      size = http::parse_chunk_size(stream.substr(0, stream.find("\r\n")));
      stream.remove_prefix(size == 0 ? stream.find("\r\n\r\n") + 4 : stream.find("\r\n") + 2);
    }
    received.body += stream.substr(0, size);
    if (stream.size() < size) return false;
    stream.remove_prefix(size + (is_chunked && size > 0 ? 2 : 0));
    is_last = !is_chunked || size == 0;
  }
  return true;
}

/// With the proxy's parser, which shares no reading with Beast's. What follows a WebSocket's request is left
/// out.
std::vector<ReceivedRequest> read_as_host(std::string_view stream, const Destination& to) try {
  std::vector<ReceivedRequest> requests;
  while (!stream.empty()) {
    const size_t end = stream.find("\r\n\r\n");
    require(end != npos, "a head is sent whole", stream);
    ReceivedRequest& received =
        requests.emplace_back(ReceivedRequest{http::Request::parse_direct(stream.substr(0, end + 4), to)});
    stream.remove_prefix(end + 4);
    if (!take_body(stream, received) || received.request.wants_upgrade) break;
  }
  return requests;
} catch (const http::Failure& failure) {
  throw std::logic_error("broken promise: the host can read what is sent\n" + failure.text);
}

void check_secret_places(const ReceivedRequest& received, bool may_be_in_body) {
  const http::Request& request = received.request;
  const std::vector<std::string> usual{"header", "query"};
  require(may_be_in_body || !contains(received.body, kValue), "no secret goes into a body", received.body);
  for (const auto& [name, value] : request.head.fields)
    require(!contains(name + value, kValue) || may_swap_in(usual, RequestPart::header, name),
            "only credential headers get it", name);
  const size_t mark = std::min(request.path.find('?'), request.path.size());
  require(!contains(request.path.substr(0, mark), kValue), "no secret goes into a path", request.path);
  for (const char* separators : {"&", "&;"}) {
    for (const std::string_view parameter :
         split(std::string_view(request.path).substr(std::min(mark + 1, request.path.size())), separators)) {
      require(!contains(parameter, kValue) ||
                  may_swap_in(usual, RequestPart::query, parameter.substr(0, parameter.find('='))),
              "only credential parameters get it", request.path);
    }
  }
}

}  // namespace

/// The first line has three switches. Then come the client's bytes, a line "===", and the host's.
void check_conversation(std::string_view input) {
  std::string switches(take_line(input));
  switches.resize(3, '0');
  const size_t cut =
      1 + static_cast<unsigned char>(switches[0]) % 48 * static_cast<size_t>(switches[0] & 1 ? 1 : 97);
  const auto use = static_cast<SecretUse>(static_cast<unsigned char>(switches[1]) % 3);
  const bool may_be_in_body = (switches[2] & 1) != 0;
  const size_t divider = std::min(input.find("\n===\n"), input.size());
  std::string_view from_client = input.substr(0, divider);
  std::string_view from_host = input.substr(std::min(divider + 5, input.size()));
  // A command that knows a part of the secret could send it by itself.
  if (contains(from_client, kValue.substr(3, 4))) return;

  Setup setup{.secrets = {{"T", std::string(kValue), std::string(kPlaceholder), {"header", "query"}}}};
  if (may_be_in_body) setup.secrets[0].places.emplace_back("body");
  const Scrubber scrubber(setup.secrets);
  const Destination to = *Destination::parse("api.test:443");
  const Inspection rules{.rules = {RequestRule::parse(RequestRule::List::deny_write, "api.test/**/admin")}};
  std::vector<std::string> allowed;
  const Context context{
      .setup = setup,
      .scrubber = scrubber,
      .terms = {.destination = to.text(), .is_tls = true, .uses = {use}, .has_requests_judged = true},
      .to = to,
      .judge = [&](const Judge& asked) -> Judge::Answer {
        HttpRequest request{to, asked.method, asked.target};
        for (const inspector::Field& field : asked.fields)
          request.fields.emplace_back(field.name, field.value);
        require(!contains(request.target, kValue), "the gateway is shown no secret");
        if (judge_request(rules, request).action != RequestVerdict::Action::allow) return "a rule";
        allowed.push_back(asked.method + " " + asked.target);
        return std::nullopt;
      },
      .report =
          [](const Report& report) {
            require(!contains(report.target + report.rule, kValue), "no report has the secret");
          },
      .require_origin = [] {}};

  Conversation conversation(context);
  std::string to_host;
  std::string to_client;
  const auto feed = [&](std::string_view& bytes, Side& side) {
    while (!bytes.empty() && !conversation.has_finished_responses()) {
      side.received += bytes.substr(0, cut);
      bytes.remove_prefix(std::min(cut, bytes.size()));
      side.has_ended = bytes.empty() && &side == &conversation.origin;
      do {
        conversation.advance();
        require(conversation.client.to_send.size() < (size_t{2} << 20), "what is queued stays bounded");
        to_host += std::exchange(conversation.origin.to_send, {});
        to_client += conversation.client.to_send;
      } while (!std::exchange(conversation.client.to_send, {}).empty());
    }
  };
  feed(from_client, conversation.client);
  feed(from_host, conversation.origin);

  require(!conversation.is_raw(), "what cannot be read does not pass a rule");
  require(use == SecretUse::swapped || !contains(to_host, kValue), "only its own host gets the secret",
          to_host);
  require(!contains(to_client, kValue), "no secret comes back", to_client);
  const std::vector<ReceivedRequest> requests = read_as_host(to_host, to);
  require(requests.size() <= allowed.size(), "the host finds no more requests than were judged", to_host);
  for (size_t i = 0; i < requests.size(); ++i) {
    const http::Request& request = requests[i].request;
    require(request.method + " " + replace_all(request.path, kValue, kPlaceholder) == allowed[i],
            "the host reads what was judged", to_host);
    const auto hosts = request.head.values("host");
    require(hosts.size() == 1 && Destination::parse(hosts[0], 443)->text() == to.text(),
            "Host is the name dialled", to_host);
    check_secret_places(requests[i], may_be_in_body);
  }
}

/// The first line is a secret, and the second the sizes of pieces. In the rest, "$" stands for the secret.
void check_swap(std::string_view input) {
  const std::string value(take_line(input));
  const std::string sizes = std::string(take_line(input)) + "0";
  if (value.empty() || value.size() > 200) return;
  const std::string drawn = make_placeholder(value);
  require(drawn != value && percent_encoded(drawn) == drawn, "a placeholder differs, and needs no escapes",
          drawn);
  require(value.size() < kMinDistinctSecret || drawn.size() == value.size(),
          "a placeholder has the secret's length", drawn);

  // A fixed one, so that a finding can be replayed. Its end looks like its start.
  const std::string placeholder = "QZ" + std::string(std::max<size_t>(value.size(), 9) - 4, 'J') + "QZ";
  const std::vector<MaskedSecret> secrets{{"T", value, placeholder, {"body"}}};
  const auto in_pieces = [&](std::string_view text, const auto& step) {
    std::string result;
    for (size_t i = 0; !text.empty(); ++i) {
      const std::string_view piece =
          text.substr(0, 1 + static_cast<unsigned char>(sizes[i % sizes.size()]) % 48);
      text.remove_prefix(piece.size());
      result += step(piece, text.empty());
    }
    return result;
  };

  const std::vector<SecretUse> uses{SecretUse::swapped};
  Swap swap(secrets, uses, [](const std::string& rule) { require(false, "the body is allowed", rule); });
  const std::string body = replace_all(replace_all(input, "J", ""), "$", placeholder);
  require(in_pieces(body, std::bind_front(&Swap::in_body, &swap)) == replace_all(body, placeholder, value),
          "a swap does not depend on the pieces", body);

  // The placeholder's own letters could complete a secret, as they cannot when they are random.
  if (value.size() < kMinDistinctSecret || value.find_first_of("QZJx") != npos) return;
  const Scrubber scrubber(secrets);
  ScrubbedStream stream(scrubber, [](const MaskedSecret&) {});
  for (const std::string& form : {value, percent_encoded(value)}) {
    const std::string answer = replace_all(input, "$", form);
    const std::string scrubbed = in_pieces(answer, std::bind_front(&ScrubbedStream::add, &stream));
    require(scrubbed.size() == answer.size() && !contains(scrubbed, form),
            "a secret is found wherever the pieces end", scrubbed);
  }
  const std::string encoded = in_pieces(base64_encoded(replace_all(input, "$", value)),
                                        std::bind_front(&ScrubbedStream::add, &stream));
  require(!contains(base64_decoded(encoded).value_or(""), value), "a secret is found in base64", encoded);
}

}  // namespace cordon::fuzz
