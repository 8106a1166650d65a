/* What the table takes for a credential, and what it must not. */
#include "base/credential.h"

#include "tests/support/unit.h"

/* Each is in pieces, so that no scanner takes this file for a leak. */
#define BODY \
    "QUJDREVGR0hJSktMTU5PUFFSU1RVVldY" \
    "WVphYmNkZWZnaGlqa2xtbm9wcXJzdHV2"
#define PEM(label, inside) "-----BEGIN " label "-----" inside "-----END " label "-----\n"
#define TOKEN \
    "ghp_" \
    "0123456789abcdefghijABCDEFGHIJ012345"

static bool is_credential(const char *path, const char *text)
{
    return credential_by_name(path) || credential_by_content(path, bytes_of_text(text));
}

TEST(credentials_are_known_by_name_or_content)
{
    static const char *const files[][2] = {
        {".env", ""},
        {"/a/.env.local", ""},
        {"/a/.aws/credentials", ""},
        {"id_ed25519", ""},
        {"/a/terraform.tfstate", ""},
        {"/a/.npmrc", "//example.org/:_authToken=\"abc\"\r\n"},
        {"/a/pip.conf", "index-url = https://me:word@example.org/simple\n"},
        {"/a/.m2/settings.xml", "<password>abc</password>"},
        {"/a/notes.txt", PEM("OPENSSH PRIVATE KEY", "\r\n" BODY "\r\n")},
        {"/a/k.example", PEM("RSA PRIVATE KEY", "\nProc-Type: 4,ENCRYPTED\n\n" BODY "\n")},
        {"/a/k.asc", PEM("PGP PRIVATE KEY BLOCK", "\n\n" BODY "\n")},
        {"/a/k.json", "{\"key\": \"" PEM("PRIVATE KEY", "\\n" BODY "\\n")},
        {"/a/k.yaml", "key: |\n  " PEM("EC PRIVATE KEY", "\n  " BODY "\n  ")},
        {"/a/model.key", "\xef\xbb\xbf" TOKEN "\r\n"},
        {"/a/settings.py", "CLIENT = Client(key='" TOKEN "')\n"},
        {"/a/main.tsx", "const client = new Client('" TOKEN "')\n"},
        {"/a/study.ipynb", "{\"source\": [\"token = \\\"" TOKEN "\\\"\"]}"},
        {"/a/pyproject.toml", "url = 'git+https://" TOKEN "@example.org/a'\n"},
        {"/a/env.bak", "DEBUG=1\r\nAPI_KEY=" TOKEN "\r\n"},
        {"/a/.env~", "SECRET=abc\n"},
        {"/a/.env-prod", "DATABASE=postgres://me:word@example.org/a\n"},
        {"/a/auth.json", "{\"http-basic\": {\"example.org\": {\"password\": \"abc\"}}}"},
        {"/a/.git/config", "url = https://0123456789abcdef"
                           "0123456789abcdef01234567@example.org/a\n"},
        {"/a/#.env#", ""},
        {"/a/lower.env", "db_password=abc\n"},
        {"/a/terraform.tfvars", "admin_password = \"abc\"\n"},
        {"/a/.mcp.json", "{\"env\": {\"API_KEY\": \"abc\"}}"},
        {"/a/cluster.yaml", "client-key-data: " BODY "\n"},
    };

    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (!is_credential(files[i][0], files[i][1]))
            unit_fail("%s passed", files[i][0]);
}

TEST(examples_public_keys_and_data_are_not)
{
    static const char *const files[][2] = {
        {"/a/.env.example", "API_KEY=changeme\n"},
        {"/a/.env/bin/python", ""},
        {"/a/credentials", ""},
        {"/a/id_ed25519.pub", "ssh-ed25519 " BODY "\n"},
        {"/a/.npmrc", "//example.org/:_authToken=${NPM_TOKEN}\nalways-auth=true\n"},
        {"/a/ca.pem", PEM("CERTIFICATE", "\n" BODY "\n")},
        {"/a/README.md", PEM("PRIVATE KEY", "\n...\n")},
        {"/a/guide.md", "After -----BEGIN PRIVATE KEY----- there come many lines of text that no "
                        "person can read and that every person must keep from all the others"},
        {"/a/events.jsonl", "{\"message\": \"" TOKEN "\"}\n"},
        {"/a/test.py", "token = 'ghp_"
                       "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx'\n"},
        {"/a/regions.py", "REGION = 'ASIA_PACIFIC_SOUTHEAST_1'\n"},
        {"/a/model.py", "path = hf_hub_download_with_retry_and_backoff_v2(name)\n"},
        {"/a/locales/en/auth.json", "{\"password\": \"Password\"}"},
        {"/a/.env-example", "SECRET=changeme\n"},
        {"/a/.envrc", "export API_TOKEN=`pass show api`\n"},
        {"/a/run.sh", "name=npm_config_update_notifier_is_not_wanted_here\n"},
    };

    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (is_credential(files[i][0], files[i][1]))
            unit_fail("%s was taken for one", files[i][0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(credentials_are_known_by_name_or_content),
        cmocka_unit_test(examples_public_keys_and_data_are_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
