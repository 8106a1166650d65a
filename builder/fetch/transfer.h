/* What single requests and parallel downloads share: libcurl's settings, and when to try again. */
#pragma once

#include <curl/curl.h>

#include "builder/fetch/http.h"
#include "builder/fetch/retry.h"

/* Starts as {0}, and must not move while it is open. */
struct transfer {
    CURL *curl;
    struct curl_slist *headers;
    const struct http_request *request;
    char complaint[CURL_ERROR_SIZE];
};

void transfer_close(struct transfer *transfer);
#define AUTO_TRANSFER CLEANUP(transfer_close)

/* Sets everything but where the answer goes. REQUEST must outlive the transfer. */
MUST_USE bool transfer_open(struct transfer *transfer, const struct http_request *request,
                            struct error *err);

/* The answer's status; 200 for a local file. */
long transfer_status(const struct transfer *transfer);

enum retry_cause transfer_cause(const struct transfer *transfer, CURLcode code);

/* Whether to try again after ATTEMPTS have failed, and when. A long wait is announced. */
bool transfer_plan_retry(const struct transfer *transfer, CURLcode code, unsigned attempts,
                         uint64_t *delay_ms_out);

/* Fails unless CODE says that an answer came whole. */
MUST_USE bool transfer_check(const struct transfer *transfer, CURLcode code, struct error *err);
