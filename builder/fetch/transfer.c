/* libcurl's settings, and when to try again. */
#include "builder/fetch/transfer.h"

#include <stdlib.h>
#include <strings.h>

#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "base/version.h"
#include "builder/fetch/url.h"

#define CONNECT_SECONDS 20L
#define STALL_SECONDS 30L /* with no byte for this long, a connection counts as dead */
#define REDIRECTS_MAX 10L
#define SILENT_WAIT_MS_MAX 5000

static void add_header(struct transfer *transfer, const char *name, const char *value)
{
    AUTO_BUFFER struct buffer line = {0};

    if (!value)
        return;
    buffer_printf(&line, "%s: %s", name, value);
    transfer->headers = curl_slist_append(transfer->headers, line.data);
}

static bool is_one_line(const char *value)
{
    for (; value && *value; value++)
        if ((unsigned char)*value < ' ')
            return false;
    return true;
}

static bool limit_protocols(CURL *curl, const struct http_request *request)
{
    const char *first = request->may_be_local ? "http,https,file" : "http,https";
    const char *later = strncasecmp(request->url, "https:", 6) == 0 ? "https" : "http,https";

    return curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, first) == CURLE_OK &&
           curl_easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS_STR, later) == CURLE_OK;
}

bool transfer_open(struct transfer *transfer, const struct http_request *request, struct error *err)
{
    const char *certificates =
        request->certificates ? request->certificates : getenv("SSL_CERT_FILE");
    CURL *curl = curl_easy_init();

    *transfer = (struct transfer){.curl = curl, .request = request};
    if (!curl || !limit_protocols(curl, request))
        return error_set(err, ERROR_FAILED, "can't set up libcurl");
    if (!is_one_line(request->authorization))
        return error_set(err, ERROR_INVALID, "the login for %s holds a control character",
                         url_shown(http_address(request)).s);

    /* libcurl keeps an Authorization header from any origin but the first. */
    add_header(transfer, "Authorization", request->authorization);
    add_header(transfer, "Accept", request->accept);
    add_header(transfer, "Content-Type", request->content_type);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "hutch/" HUTCH_VERSION);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->complaint);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, request->stays ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, REDIRECTS_MAX);
    curl_easy_setopt(curl, CURLOPT_NETRC,
                     request->authorization || request->ignores_netrc ? 0L : CURL_NETRC_OPTIONAL);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALL_SECONDS);
    curl_easy_setopt(curl, CURLOPT_PROXY, request->proxy);
    if (request->proxy_login)
        curl_easy_setopt(curl, CURLOPT_PROXYUSERPWD, request->proxy_login);
    if (certificates && certificates[0])
        curl_easy_setopt(curl, CURLOPT_CAINFO, certificates);
    if (request->body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (text_equal(request->method, "HEAD"))
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    return true;
}

void transfer_close(struct transfer *transfer)
{
    curl_easy_cleanup(transfer->curl);
    curl_slist_free_all(transfer->headers);
    *transfer = (struct transfer){0};
}

long transfer_status(const struct transfer *transfer)
{
    long status = 0;

    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &status);
    return status ? status : 200;
}

static bool was_turned_away_by_proxy(const struct transfer *transfer)
{
    long status = 0;

    curl_easy_getinfo(transfer->curl, CURLINFO_HTTP_CONNECTCODE, &status);
    return status >= 300;
}

enum retry_cause transfer_cause(const struct transfer *transfer, CURLcode code)
{
    long status = transfer_status(transfer);

    switch (code) {
    case CURLE_OK:
    case CURLE_HTTP_RETURNED_ERROR:
        if (status == 429)
            return RETRY_RATE;
        return status == 408 || (status >= 500 && status != 501) ? RETRY_FAULT : RETRY_NEVER;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_SSL_CONNECT_ERROR:
        return RETRY_NO_CONTACT;
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
        return was_turned_away_by_proxy(transfer) ? RETRY_NO_CONTACT : RETRY_FAULT;
    default:
        return RETRY_NEVER;
    }
}

bool transfer_plan_retry(const struct transfer *transfer, CURLcode code, unsigned attempts,
                         uint64_t *delay_ms_out)
{
    curl_off_t asked = 0;

    curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &asked);

    struct retry_case facts = {transfer_cause(transfer, code), attempts, (uint64_t)LARGER(asked, 0),
                               transfer->request->is_patient};
    if (!retry_decide(&facts, delay_ms_out))
        return false;
    if (*delay_ms_out > SILENT_WAIT_MS_MAX)
        message_note("%s %s; trying again in %s", url_shown(http_address(transfer->request)).s,
                     facts.cause == RETRY_RATE ? "limits rates" : "is not available",
                     units_duration(*delay_ms_out).s);
    return true;
}

bool transfer_check(const struct transfer *transfer, CURLcode code, struct error *err)
{
    const char *address = http_address(transfer->request);
    /* libcurl's own words may quote the host. */
    bool may_quote = transfer->complaint[0] && !transfer->request->written;

    if (code == CURLE_OK)
        return true;
    if (code == CURLE_HTTP_RETURNED_ERROR &&
        !http_check_status(address, transfer_status(transfer), err))
        return false;
    error_set(err, code == CURLE_FILE_COULDNT_READ_FILE ? ERROR_MISSING : ERROR_FAILED, "%s: %s",
              url_shown(address).s, may_quote ? transfer->complaint : curl_easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return error_help(err, "if the server has a private CA, name its file in SSL_CERT_FILE");
    return false;
}
