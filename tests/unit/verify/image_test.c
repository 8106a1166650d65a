/* The image format holds still, forgeries are void, and what was checked is what boots. */
#include <errno.h>
#include <unistd.h>

#include "tests/support/keys.h"
#include "tests/support/samples.h"
#include "verify/base64.h"
#include "verify/documents.h"
#include "verify/image.h"
#include "verify/image_writer.h"
#include "verify/minisig.h"

#define SAMPLE_DIGEST "sha256:1003e4c3378bbe1de9b31a57486d7053791df294b1234a87a264bbfd317b0a98"

static struct image open_sample(struct arena *arena)
{
    struct image image;
    struct error err;

    assert_succeeds(image_open(arena, sample_path(arena, "image-1"), &image, &err), &err);
    return image;
}

static struct new_image describe_sample(struct arena *arena)
{
    struct layout layout = open_sample(arena).layout;
    struct blob_input inputs[BLOB_COUNT] = {0};
    struct new_image image;
    struct error err;

    for (size_t role = 0; role < BLOB_COUNT; role++)
        inputs[role].path = layout_blob_path(arena, layout.path, &layout.blobs[role].digest);
    assert_succeeds(image_describe(arena, inputs, &image, &err), &err);
    return image;
}

static struct signature_documents sign_sample(struct arena *arena, uint8_t number, enum claim claim)
{
    struct layout layout = open_sample(arena).layout;
    struct secret_key key = test_key(number);

    return document_signature(arena, layout.manifest.text, &layout.blobs[BLOB_SOURCE].digest, &key,
                              &(struct statement){.claim = claim});
}

TEST(the_same_blobs_and_keys_give_the_samples_bytes)
{
    AUTO_ARENA struct arena arena = {0};
    struct new_image image = describe_sample(&arena);
    struct manifests stored = open_sample(&arena).layout.signatures;

    assert_string_equal(digest_text(&image.digest).s, SAMPLE_DIGEST);
    assert_string_equal(sign_sample(&arena, 1, CLAIM_BUILT).manifest.data,
                        stored.items[0].text.data);
    assert_string_equal(sign_sample(&arena, 2, CLAIM_REBUILT).manifest.data,
                        stored.items[1].text.data);
}

TEST(an_envelope_holds_for_one_key_one_image_and_one_statement)
{
    AUTO_ARENA struct arena arena = {0};
    struct digest image = open_sample(&arena).digest;
    struct bytes built = sign_sample(&arena, 1, CLAIM_BUILT).layers[LAYER_ENVELOPE];
    struct bytes rebuilt = sign_sample(&arena, 1, CLAIM_REBUILT).layers[LAYER_ENVELOPE];
    struct public_key key = test_key(1).public;
    struct public_key other = test_key(2).public;
    const cJSON *json[2];
    struct statement said;
    struct error err;

    assert_succeeds(signature_check_envelope(rebuilt, &key, &image, &said, &err), &err);
    assert_int_equal(said.claim, CLAIM_REBUILT);
    assert_fails_with(signature_check_envelope(built, &other, &image, &said, &err), &err,
                      "did not sign");
    assert_fails_with(signature_check_envelope(built, &key, &(struct digest){0}, &said, &err), &err,
                      "made for another image");

    assert_succeeds(json_parse(&arena, built, &json[0], &err), &err);
    assert_succeeds(json_parse(&arena, rebuilt, &json[1], &err), &err);
    struct bytes promoted =
        sample_edit(&arena, built, json_text(json[0], "payload"), json_text(json[1], "payload"));
    assert_fails_with(signature_check_envelope(promoted, &key, &image, &said, &err), &err,
                      "did not sign");
}

/* A key may also sign other tools' attestations about the same digest. */
TEST(a_statement_names_the_donor_of_its_kernel)
{
    AUTO_ARENA struct arena arena = {0};
    const struct statement made = {CLAIM_BUILT, true, digest_of(bytes_of_text("donor"))};
    const struct bytes manifest = bytes_of_text("manifest");
    const struct digest image = digest_of(manifest);
    const struct secret_key key = test_key(1);
    struct statement said;
    struct bytes sample;
    struct error err;

    assert_succeeds(
        file_read(&arena, unit_sample(&arena, "envelope-with-donor-1.json"), MIB, &sample, &err),
        &err);
    assert_string_equal(
        document_signature(&arena, manifest, &image, &key, &made).layers[LAYER_ENVELOPE].data,
        sample.data);
    assert_succeeds(signature_check_envelope(sample, &key.public, &image, &said, &err), &err);
    assert_true(said.has_donor && digest_equal(&said.donor, &made.donor));
}

TEST(a_statement_of_another_kind_says_nothing)
{
    static const char *const edits[][2] = {
        {"Statement/v1", "Statement/v0.1"},
        {"provenance/v1", "vuln/v1"},
        {"urn:hutch", "urn:other"},
        {"\"built\"", "\"reviewed\""},
        {"}}],", "}},{}],"},
    };
    AUTO_ARENA struct arena arena = {0};
    struct digest image = open_sample(&arena).digest;
    struct secret_key key = test_key(1);
    const char *valid = arena_printf(&arena,
                                     "{\"_type\":\"" SIGNATURE_STATEMENT_TYPE
                                     "\",\"subject\":[{\"digest\":{\"sha256\":\"%s\"}}],"
                                     "\"predicateType\":\"" SIGNATURE_PREDICATE_TYPE
                                     "\",\"predicate\":{\"buildDefinition\":"
                                     "{\"buildType\":\"" SIGNATURE_BUILD_TYPE
                                     "\",\"externalParameters\":{\"claim\":\"built\"}}}}",
                                     digest_hex(&image).s);

    for (size_t i = 0; i <= COUNT_OF(edits); i++) {
        AUTO_BUFFER struct buffer message = {0};
        struct bytes statement = bytes_of_text(valid);
        uint8_t signature[KEY_SIGNATURE_SIZE];
        struct statement said;
        struct error err;

        if (i < COUNT_OF(edits))
            statement = sample_edit(&arena, statement, edits[i][0], edits[i][1]);
        signature_append_message(&message, statement);
        key_sign(&key, buffer_bytes(&message), signature);
        const char *envelope = arena_printf(
            &arena, "{\"payloadType\":\"%s\",\"payload\":\"%s\",\"signatures\":[{\"sig\":\"%s\"}]}",
            SIGNATURE_PAYLOAD_TYPE, base64_encode(&arena, statement.data, statement.size),
            base64_encode(&arena, signature, sizeof signature));
        assert_int_equal(
            signature_check_envelope(bytes_of_text(envelope), &key.public, &image, &said, &err),
            i == COUNT_OF(edits));
    }
}

TEST(no_byte_of_a_minisig_can_change)
{
    AUTO_ARENA struct arena arena = {0};
    struct bytes manifest = open_sample(&arena).layout.manifest.text;
    struct bytes text = sign_sample(&arena, 1, CLAIM_BUILT).layers[LAYER_MINISIG];
    struct public_key key = test_key(1).public;
    struct error err;

    assert_succeeds(minisig_check(text, &key, manifest, CLAIM_BUILT, &err), &err);
    assert_false(minisig_check(text, &key, bytes_of_text("{}"), CLAIM_BUILT, &err));
    for (size_t i = 0; i < text.size; i++) {
        char *changed = arena_copy(&arena, text.data, text.size);
        changed[i] ^= 1;
        assert_false(
            minisig_check((struct bytes){changed, text.size}, &key, manifest, CLAIM_BUILT, &err));
    }
}

TEST(a_verified_image_is_beyond_the_reach_of_its_folder)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_VERIFIED struct verified_image verified = VERIFIED_IMAGE_INIT;
    struct new_image image = describe_sample(&arena);
    const struct descriptor *root = &image.blobs[BLOB_ROOT];
    const char *root_path = layout_blob_path(&arena, "a.hutch", &root->digest);
    struct secret_key key = test_key(1);
    struct policy policy = policy_default();
    struct error err;

    assert_succeeds(image_write(&image, "a.hutch", &key, &err), &err);
    assert_fails_with(image_verify(&arena, "a.hutch", &policy, NULL, &verified, &err), &err,
                      "not trusted");
    assert_int_equal(verified.root_fd, -1);
    *list_push(&arena, &policy.own_keys) = key.public;
    assert_succeeds(image_verify(&arena, "a.hutch", &policy, NULL, &verified, &err), &err);

    assert_int_equal(truncate(root_path, 0), 0);
    assert_int_equal(truncate(root_path, (off_t)root->size), 0);
    assert_true(pwrite(verified.root_fd, "x", 1, 0) < 0 && errno == EPERM);
    assert_true(ftruncate(verified.kernel_fd, 0) < 0 && errno == EPERM);
    assert_succeeds(layout_check_content(verified.root_fd, root, &err), &err);

    verified_image_close(&verified);
    assert_fails_with(image_verify(&arena, "a.hutch", &policy, NULL, &verified, &err), &err,
                      "the root was changed");
    assert_int_equal(verified.kernel_fd, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_blobs_and_keys_give_the_samples_bytes),
        cmocka_unit_test(an_envelope_holds_for_one_key_one_image_and_one_statement),
        cmocka_unit_test(a_statement_names_the_donor_of_its_kernel),
        cmocka_unit_test(a_statement_of_another_kind_says_nothing),
        cmocka_unit_test(no_byte_of_a_minisig_can_change),
        cmocka_unit_test(a_verified_image_is_beyond_the_reach_of_its_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
