SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.alembic_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.collections (
    workspace bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    ready bigint NOT NULL,
    delayed bigint NOT NULL,
    leased bigint NOT NULL,
    dead bigint NOT NULL,
    front bigint NOT NULL
);
CREATE TABLE public.counter (
    id bigint NOT NULL,
    reserved bigint NOT NULL
);
CREATE TABLE public.debris (
    workspace bigint NOT NULL,
    generation bigint NOT NULL,
    created_at bigint NOT NULL
);
CREATE TABLE public.entries (
    workspace bigint NOT NULL,
    generation bigint NOT NULL,
    identity text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    entry_id text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    manual bigint NOT NULL,
    project text COLLATE pg_catalog."C",
    workflow text COLLATE pg_catalog."C",
    run text COLLATE pg_catalog."C",
    url text COLLATE pg_catalog."C",
    source_document text COLLATE pg_catalog."C",
    size bigint NOT NULL,
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.idempotency_records (
    workspace bigint NOT NULL,
    call text NOT NULL COLLATE pg_catalog."C",
    arguments text NOT NULL COLLATE pg_catalog."C",
    expires_at bigint NOT NULL,
    size bigint NOT NULL,
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.items (
    workspace bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    collection text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    due_at bigint NOT NULL,
    receipt text COLLATE pg_catalog."C",
    attempts bigint NOT NULL,
    added_at bigint NOT NULL,
    expires_at bigint,
    size bigint NOT NULL,
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.keys (
    workspace bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    length bigint,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    expires_at bigint,
    size bigint NOT NULL,
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.locks (
    workspace bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    lock_token text NOT NULL COLLATE pg_catalog."C",
    fence bigint NOT NULL,
    acquired_at bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE SEQUENCE public.numbers
    START WITH 2
    INCREMENT BY 256
    NO MINVALUE
    MAXVALUE 9007199254740000
    CACHE 1;
CREATE TABLE public.rate_limits (
    workspace bigint NOT NULL,
    scope text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    memory bigint NOT NULL,
    expires_at bigint NOT NULL,
    log bytea NOT NULL
);
CREATE TABLE public.series (
    workspace bigint NOT NULL,
    generation bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);
CREATE TABLE public.store_writers (
    workspace bigint NOT NULL,
    generation bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);
CREATE TABLE public.stores (
    workspace bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    description text COLLATE pg_catalog."C",
    value_schema text NOT NULL COLLATE pg_catalog."C",
    max_entries_per_key bigint NOT NULL,
    max_age_days bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    generation bigint NOT NULL,
    entry_count bigint NOT NULL,
    last_write bigint NOT NULL
);
CREATE TABLE public.tokens (
    workspace bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    granted text NOT NULL COLLATE pg_catalog."C",
    kinds text NOT NULL COLLATE pg_catalog."C",
    pin_path text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    expires_at bigint
);
CREATE TABLE public.workspaces (
    id bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    store_limit bigint
);
INSERT INTO public.alembic_version VALUES ('0001');
INSERT INTO public.collections VALUES (2, 'pwr', 'large', 1, 0, 0, 0, 18690);
INSERT INTO public.collections VALUES (2, 'p', 'jobs', 2, 1, 2, 1, 16898);
INSERT INTO public.counter VALUES (1, 1);
INSERT INTO public.debris VALUES (2, 12802, 1800000024000000);
INSERT INTO public.debris VALUES (2, 13314, 1800000024000000);
INSERT INTO public.debris VALUES (2306, 0, 1800000024000000);
INSERT INTO public.entries VALUES (2, 12802, '05a9c569a185ac60f5511f9760bc3f1a', 'a', '1', 1800000000000000, 1800000000000000, 0, 'p', 'w', 'r', 'https://example.com/runs/r', NULL, 7, '{"n":1}');
INSERT INTO public.entries VALUES (2, 13314, '05a9c569a185ac60f5511f9760bc3f1a', 'a', '1', 1800000000000000, 1800000000000000, 0, 'p', 'w', 'r', 'https://example.com/runs/r', NULL, 7, '{"n":1}');
INSERT INTO public.entries VALUES (2, 12290, '1800000001000000', 'a', NULL, 1800000001000000, 1800000001000000, 0, NULL, NULL, NULL, NULL, NULL, 9, '{"n":0.1}');
INSERT INTO public.entries VALUES (2, 12290, 'ab111f21ecf8211a3f5696b688766c89', 'a', '2', 1800000001000001, 1800000001000001, 0, 'p', 'v', 'r', 'https://example.com/runs/r', 'invoice.pdf', 9, '{"n":0.2}');
INSERT INTO public.entries VALUES (2, 12290, '1800000001000002', 'b', NULL, 1800000001000002, 1800000001000002, 0, NULL, NULL, NULL, NULL, NULL, 4217, '{"n":3,"note":"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large "}');
INSERT INTO public.entries VALUES (2, 12290, '1800000001000003', 'c', NULL, 1800000001000003, 1800000001000003, 0, 'p', 'w', 'r', NULL, NULL, 7, '{"n":4}');
INSERT INTO public.entries VALUES (2, 12290, '1800000001000004', 'c', NULL, 1800000001000004, 1800000002000000, 1, NULL, NULL, NULL, NULL, NULL, 7, '{"n":6}');
INSERT INTO public.entries VALUES (2, 12290, '05a9c569a185ac60f5511f9760bc3f1a', 'a', '1', 1800000000000000, 1800000002000001, 0, 'p', 'w', 'r', 'https://example.com/runs/r', NULL, 9, '{"n":1.5}');
INSERT INTO public.entries VALUES (2, 20482, '05a9c569a185ac60f5511f9760bc3f1a', 'a', '1', 1800000024000000, 1800000024000000, 0, NULL, NULL, NULL, NULL, NULL, 7, '{"n":2}');
INSERT INTO public.idempotency_records VALUES (1538, '3c29582547dcf2607939b356a49f3046', '78404ca057d13d44febce958e4a82068', 1800086400000000, 234, '{"key":{"workspace":1538,"scope":"p\u001f","key":"count","version":3074,"type":"INTEGER","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":1,"value":"7"},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (1, '92cd99f415a919860590e2d6687c0fdb', 'ce705e5ef35bbc0916e503be8707e724', 1800086400000000, 241, '{"key":{"workspace":1,"scope":"p\u001f","key":"STRING","version":3330,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":7,"value":"\"default\""},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '50edadf7ab6fbd6e0470173cce73b849', 'c2690b1a5458009d7a066b3263fa37ef', 1800086400000000, 250, '{"key":{"workspace":2,"scope":"p\u001f","key":"small","version":7682,"type":"OBJECT","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":1800003600000000,"size":7,"value":"{\"a\":1}"},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, 'ac81011845e750cced5ca42816b3726f', '275f549792eafeae446e248115de1f65', 1800086400000000, 4436, '{"key":{"workspace":2,"scope":"p\u001f","key":"large","version":7938,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":4200,"value":"\"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large \""},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '9e5286eba352f7a099c048fb54f3d994', '6d6759da92ecc19b59da2ff9bc69e021', 1800086400000000, 244, '{"key":{"workspace":2,"scope":"p\u001f","key":"overwritten","version":8194,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":5,"value":"\"first\""},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, 'a381be65b1ceefaace2e37d3eba2abbd', '6d83c8a42b5e79dbf5594f70d5698616', 1800086400000000, 247, '{"key":{"workspace":2,"scope":"p\u001f","key":"claim","version":8706,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":1800003600000000,"size":3,"value":"\"won\""},"created":true,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, 'ee45c741cf709348ec2413b20b9433b4', '1d587882ceb543ece9c5f4753e9eca32', 1800086400000000, 248, '{"key":{"workspace":2,"scope":"p\u001f","key":"claim","version":8706,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":1800003600000000,"size":3,"value":"\"won\""},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '1f1680e0a9ea2c539fd311f69061ee3a', '678a9c2f57062dcf208fce7b8378b562', 1800086400000000, 245, '{"key":{"workspace":2,"scope":"p\u001f","key":"doomed","version":7426,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":10,"value":"\"last words\""},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '8272541c350182d78b753d3e389f1e5d', '678a9c2f57062dcf208fce7b8378b562', 1800086400000000, 43, '{"key":null,"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '2137857f0bc86b890f95c28a71d026d3', 'e8c2880c6b2f81e7146a181a8f580487', 1800086400000000, 231, '{"key":{"workspace":2,"scope":"p\u001f","key":"count","version":9986,"type":"INTEGER","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":1,"value":"1"},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, 'd16a185f8c4d4c3a52540f86853fcad4', '86c3c96af03b8fa792c2e63da75d7e2b', 1800086400000000, 233, '{"key":{"workspace":2,"scope":"p\u001f","key":"count","version":10242,"type":"NUMBER","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":3,"value":"1.1"},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '4432c1a0ed928f0bb417cd316e80c637', '57fc4cbd71dd22a0d31c8a200e824370', 1800086400000000, 43, '{"key":null,"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, 'ca6ecfd8b69a2c36dba275af3bc2bd06', '5c8ad2e0c2eaa46ae3e42f95e434f88f', 1800086400000000, 43, '{"key":null,"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '8d2d9e3c03fdc49cb8a8252f7a830a49', 'a7d36067d4cbb5512af4d036df695079', 1800086400000000, 43, '{"key":null,"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '2535eb82ad15ea318b04d13a49bf91d0', 'f0601199df2e0a38fbe0311e740e2171', 1800086400000000, 46, '{"key":null,"created":false,"removed":"\"a\""}');
INSERT INTO public.idempotency_records VALUES (2, '14279fbbe25a16fa9aabfa8ba50a3eb1', 'e8c2880c6b2f81e7146a181a8f580487', 1800086400000000, 258, '{"key":{"workspace":2,"scope":"p\u001fw\u001fr\u001f","key":"count","version":12034,"type":"INTEGER","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":1802592000000000,"size":1,"value":"1"},"created":false,"removed":null}');
INSERT INTO public.idempotency_records VALUES (2, '9f041834adf915456e978fb6433b5701', 'e9f8e2fa374c713f5c50b74cb8dac616', 1800086401000000, 268, '{"workspace":2,"generation":12290,"identity":"1800000001000000","key":"a","entry_id":null,"created_at":1800000001000000,"updated_at":1800000001000000,"manual":0,"project":null,"workflow":null,"run":null,"url":null,"source_document":null,"size":9,"value":"{\"n\":0.1}"}');
INSERT INTO public.idempotency_records VALUES (2, '7745892b8a0465d09e4f54f3b4cab9b3', '6711032a862ee4ad17f1d679f84941b3', 1800086401000000, 313, '{"workspace":2,"generation":12290,"identity":"ab111f21ecf8211a3f5696b688766c89","key":"a","entry_id":"2","created_at":1800000001000001,"updated_at":1800000001000001,"manual":0,"project":"p","workflow":"v","run":"r","url":"https://example.com/runs/r","source_document":"invoice.pdf","size":9,"value":"{\"n\":0.2}"}');
INSERT INTO public.idempotency_records VALUES (2, '8e653af7d841065dfc424414b830fd8a', 'c08f9c8ce2065830b6a69bd6c73a4143', 1800086401000000, 4483, '{"workspace":2,"generation":12290,"identity":"1800000001000002","key":"b","entry_id":null,"created_at":1800000001000002,"updated_at":1800000001000002,"manual":0,"project":null,"workflow":null,"run":null,"url":null,"source_document":null,"size":4217,"value":"{\"n\":3,\"note\":\"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large \"}"}');
INSERT INTO public.idempotency_records VALUES (2, 'c54a3552d6ac169ba251fdec598bd398', 'c86cc886db6c470230a1d50ddde5b451', 1800086401000000, 263, '{"workspace":2,"generation":12290,"identity":"1800000001000003","key":"c","entry_id":null,"created_at":1800000001000003,"updated_at":1800000001000003,"manual":0,"project":"p","workflow":"w","run":"r","url":null,"source_document":null,"size":7,"value":"{\"n\":4}"}');
INSERT INTO public.idempotency_records VALUES (2, 'f86874e432a41bf31e7ce9cca9b272eb', '586fd67617052a20fefa594ed1d8a0cb', 1800086404000000, 209, '{"result":[{"workspace":2,"scope":"p\u001f","collection":"jobs","id":16386,"due_at":0,"receipt":null,"attempts":1,"added_at":1800000004000000,"expires_at":null,"size":7,"value":"\"shifted\""}],"retry_at":null}');
INSERT INTO public.idempotency_records VALUES (2, '0bc8172195b3755fa5401b379076db38', '504415483f518ac78cbadd299de28e6c', 1800086404000000, 479, '{"result":[{"workspace":2,"scope":"p\u001f","collection":"jobs","id":16898,"due_at":1800003604000000,"receipt":"16898.3bad39af3fa3cae3cfecfc2b","attempts":1,"added_at":1800000004000000,"expires_at":null,"size":6,"value":"\"leased\""},{"workspace":2,"scope":"p\u001f","collection":"jobs","id":17154,"due_at":1800003604000000,"receipt":"17154.7124be636da7bf3ee7396489","attempts":1,"added_at":1800000004000000,"expires_at":null,"size":10,"value":"\"leased too\""}],"retry_at":null}');
INSERT INTO public.idempotency_records VALUES (2, '3630c0e049d961370c716b920173fde7', '839bc231a4a1117d72d6902fb3b87a09', 1800086404000000, 183, '{"workspace":2,"scope":"p\u001f","collection":"jobs","id":18178,"due_at":0,"receipt":null,"attempts":0,"added_at":1800000004000000,"expires_at":null,"size":11,"value":"{\"ready\":1}"}');
INSERT INTO public.idempotency_records VALUES (2, '1f0011deca1af9430648ec3fdbdf9fb6', '35512e67a337b25461610b4847f32308', 1800086404000000, 195, '{"workspace":2,"scope":"p\u001f","collection":"jobs","id":18434,"due_at":1800003604000000,"receipt":null,"attempts":0,"added_at":1800000004000000,"expires_at":null,"size":7,"value":"\"delayed\""}');
INSERT INTO public.idempotency_records VALUES (2, '6a1da065b6f351c379398d01a3218515', '6db95bc61811cef0b6bf8c4ba0488c3e', 1800086404000000, 4403, '{"workspace":2,"scope":"p\u001fw\u001fr\u001f","collection":"large","id":18690,"due_at":0,"receipt":null,"attempts":0,"added_at":1800000004000000,"expires_at":1802592004000000,"size":4200,"value":"\"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large \""}');
INSERT INTO public.idempotency_records VALUES (2, '2507526d3cc42e464bef4b1589a1f7f6', '695f48678440a771775e5e47ab40623d', 1800086404000000, 827, '[{"key":null,"created":false,"removed":null},{"key":{"workspace":2,"scope":"p\u001fw\u001f","key":"cursor","version":18947,"type":"INTEGER","length":null,"created_at":1800000004000000,"updated_at":1800000004000000,"expires_at":null,"size":1,"value":"5"},"created":false,"removed":null},{"key":{"workspace":2,"scope":"p\u001fw\u001f","key":"clé / 鍵","version":6402,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":8,"value":"\"WORKFLOW\""},"created":false,"removed":null},{"key":{"workspace":2,"scope":"p\u001f","key":"total","version":18949,"type":"INTEGER","length":null,"created_at":1800000004000000,"updated_at":1800000004000000,"expires_at":null,"size":1,"value":"2"},"created":false,"removed":null},{"key":null,"created":false,"removed":null},null,null]');
INSERT INTO public.idempotency_records VALUES (2, 'a3205f4c99fe691b15858ea8016f317a', '307ff8a1b1ebfa0c9f8848f70da35a1f', 1800086424000000, 136, '{"result":{"acquired":true,"lock_token":"efc1046d6392ac5e154949b5dd2f4e27","fence":19714,"expires_at":1800003624000000},"retry_at":null}');
INSERT INTO public.items VALUES (2, 'p', 'jobs', 15618, -1, NULL, 1, 1800000002000000, NULL, 4, '"dead"');
INSERT INTO public.items VALUES (2, 'p', 'jobs', 16898, 1800003604000000, '16898.3bad39af3fa3cae3cfecfc2b', 1, 1800000004000000, NULL, 6, '"leased"');
INSERT INTO public.items VALUES (2, 'p', 'jobs', 17154, 1800003604000000, '17154.7124be636da7bf3ee7396489', 1, 1800000004000000, NULL, 10, '"leased too"');
INSERT INTO public.items VALUES (2, 'p', 'jobs', 18178, 0, NULL, 0, 1800000004000000, NULL, 11, '{"ready":1}');
INSERT INTO public.items VALUES (2, 'p', 'jobs', 18434, 1800003604000000, NULL, 0, 1800000004000000, NULL, 7, '"delayed"');
INSERT INTO public.items VALUES (2, 'pwr', 'large', 18690, 0, NULL, 0, 1800000004000000, 1802592004000000, 4200, '"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large "');
INSERT INTO public.items VALUES (2, 'p', 'jobs', 18951, 0, NULL, 0, 1800000004000000, NULL, 11, '{"ready":2}');
INSERT INTO public.keys VALUES (1538, 'p', 'STRING', 2050, 'STRING', NULL, 1800000000000000, 1800000000000000, NULL, 5, '"other"');
INSERT INTO public.keys VALUES (1538, 'p', 'count', 3074, 'INTEGER', NULL, 1800000000000000, 1800000000000000, NULL, 1, '7');
INSERT INTO public.keys VALUES (1, 'p', 'STRING', 3330, 'STRING', NULL, 1800000000000000, 1800000000000000, NULL, 7, '"default"');
INSERT INTO public.keys VALUES (2, 'p', 'ARRAY', 3586, 'ARRAY', 3, 1800000000000000, 1800000000000000, NULL, 16, '[1,"two",[null]]');
INSERT INTO public.keys VALUES (2, 'p', 'BOOLEAN', 3842, 'BOOLEAN', NULL, 1800000000000000, 1800000000000000, NULL, 5, 'false');
INSERT INTO public.keys VALUES (2, 'p', 'DATE', 4098, 'DATE', NULL, 1800000000000000, 1800000000000000, NULL, 10, '"2027-01-15"');
INSERT INTO public.keys VALUES (2, 'p', 'DATE_TIME', 4354, 'DATE_TIME', NULL, 1800000000000000, 1800000000000000, NULL, 25, '"2027-01-15T08:00:00+02:00"');
INSERT INTO public.keys VALUES (2, 'p', 'INTEGER', 4610, 'INTEGER', NULL, 1800000000000000, 1800000000000000, NULL, 41, '10000000000000000000000000000000000000000');
INSERT INTO public.keys VALUES (2, 'p', 'NULL', 4866, 'NULL', NULL, 1800000000000000, 1800000000000000, NULL, 4, 'null');
INSERT INTO public.keys VALUES (2, 'p', 'NUMBER', 5122, 'NUMBER', NULL, 1800000000000000, 1800000000000000, NULL, 3, '1.0');
INSERT INTO public.keys VALUES (2, 'p', 'OBJECT', 5378, 'OBJECT', NULL, 1800000000000000, 1800000000000000, NULL, 37, '{"z":"a\u0000b","a":"it''s \\ 😀\n"}');
INSERT INTO public.keys VALUES (2, 'p', 'STRING', 5634, 'STRING', NULL, 1800000000000000, 1800000000000000, NULL, 3, '"007"');
INSERT INTO public.keys VALUES (2, 'p', 'TIME', 5890, 'TIME', NULL, 1800000000000000, 1800000000000000, NULL, 8, '"08:30:00"');
INSERT INTO public.keys VALUES (2, '', 'clé / 鍵', 6146, 'STRING', NULL, 1800000000000000, 1800000000000000, NULL, 7, '"ACCOUNT"');
INSERT INTO public.keys VALUES (2, 'pwr', 'clé / 鍵', 6658, 'STRING', NULL, 1800000000000000, 1800000000000000, 1802592000000000, 3, '"RUN"');
INSERT INTO public.keys VALUES (2, 'pwsibling', 'clé / 鍵', 6914, 'STRING', NULL, 1800000000000000, 1800000000000000, 1802592000000000, 3, '"RUN"');
INSERT INTO public.keys VALUES (2, 'p', 'expiring', 7170, 'INTEGER', NULL, 1800000000000000, 1800000000000000, 1800003600000000, 1, '1');
INSERT INTO public.keys VALUES (2, 'p', 'small', 7682, 'OBJECT', NULL, 1800000000000000, 1800000000000000, 1800003600000000, 7, '{"a":1}');
INSERT INTO public.keys VALUES (2, 'p', 'large', 7938, 'STRING', NULL, 1800000000000000, 1800000000000000, NULL, 4200, '"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large "');
INSERT INTO public.keys VALUES (2, 'p', 'overwritten', 8450, 'STRING', NULL, 1800000000000000, 1800000000000000, NULL, 6, '"second"');
INSERT INTO public.keys VALUES (2, 'p', 'claim', 8706, 'STRING', NULL, 1800000000000000, 1800000000000000, 1800003600000000, 3, '"won"');
INSERT INTO public.keys VALUES (2, 'p', 'doomed', 9474, 'STRING', NULL, 1800000000000000, 1800000000000000, NULL, 10, '"back again"');
INSERT INTO public.keys VALUES (2, 'p', 'count', 10242, 'NUMBER', NULL, 1800000000000000, 1800000000000000, NULL, 3, '1.1');
INSERT INTO public.keys VALUES (2, 'p', 'list', 11010, 'ARRAY', 2, 1800000000000000, 1800000000000000, NULL, 9, '["a","b"]');
INSERT INTO public.keys VALUES (2, 'p', 'nested list', 11266, 'ARRAY', 2, 1800000000000000, 1800000000000000, NULL, 11, '["a",["b"]]');
INSERT INTO public.keys VALUES (2, 'p', 'long list', 11522, 'ARRAY', 2, 1800000000000000, 1800000000000000, NULL, 4208, '["large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large ","a"]');
INSERT INTO public.keys VALUES (2, 'p', 'shortened list', 11778, 'ARRAY', 2, 1800000000000000, 1800000000000000, NULL, 9, '["b","c"]');
INSERT INTO public.keys VALUES (2, 'pwr', 'count', 12034, 'INTEGER', NULL, 1800000000000000, 1800000000000000, 1802592000000000, 1, '1');
INSERT INTO public.keys VALUES (2, 'pw', 'cursor', 18947, 'INTEGER', NULL, 1800000004000000, 1800000004000000, NULL, 1, '5');
INSERT INTO public.keys VALUES (2, 'p', 'total', 18949, 'INTEGER', NULL, 1800000004000000, 1800000004000000, NULL, 1, '2');
INSERT INTO public.keys VALUES (2, 'pw', 'log', 18950, 'ARRAY', 1, 1800000004000000, 1800000004000000, NULL, 8, '["done"]');
INSERT INTO public.locks VALUES (2, 'p', 'sync', 'efc1046d6392ac5e154949b5dd2f4e27', 19714, 1800000024000000, 1800003624000000);
INSERT INTO public.rate_limits VALUES (2, 'p', 'takes', 3600000000, 1800003604000000, '\x0006651728d58900');
INSERT INTO public.rate_limits VALUES (2, 'p', 'calls', 3600000000, 1800003614000000, '\x0006651728d5890000066517296e1f8000066517296e1f80');
INSERT INTO public.series VALUES (2, 12802, 'a', 1);
INSERT INTO public.series VALUES (2, 13314, 'a', 1);
INSERT INTO public.series VALUES (2, 12290, 'a', 3);
INSERT INTO public.series VALUES (2, 12290, 'b', 1);
INSERT INTO public.series VALUES (2, 12290, 'c', 2);
INSERT INTO public.series VALUES (2, 20482, 'a', 1);
INSERT INTO public.store_writers VALUES (2, 12802, 'p
w', 1);
INSERT INTO public.store_writers VALUES (2, 13314, 'p
w', 1);
INSERT INTO public.store_writers VALUES (2, 12290, 'p
v', 1);
INSERT INTO public.store_writers VALUES (2, 12290, 'p
w', 2);
INSERT INTO public.stores VALUES (2, 'st_eca5bbd72282a0de024a15a9', 'readings', 'The readings', '{"type":"object","properties":{"n":{"type":"number","multipleOf":0.01},"note":{"type":"string","pattern":"^[a-z ]*$"}},"required":["n"]}', 5, 30, 1800000000000000, 1800000000000000, 12290, 6, 1800000002000001);
INSERT INTO public.stores VALUES (2, 'st_36cdc4e95887545006289b98', 'cleared', 'The cleared', '{"type":"object","properties":{"n":{"type":"number","multipleOf":0.01},"note":{"type":"string","pattern":"^[a-z ]*$"}},"required":["n"]}', 5, 30, 1800000000000000, 1800000000000000, 20482, 1, 1800000024000000);
INSERT INTO public.tokens VALUES (2, 'tk_0665172898800017280b773491', '640d57766c1673664a099c11b022ccd04cba1bdad82d1cfdfce232ed3414500c', 'admin', 'KEY_READ KEY_WRITE SCOPE_DELETE STORE_READ STORE_CREATE STORE_UPDATE STORE_DELETE STORE_WRITE ADMIN', 'RUN WORKFLOW PROJECT ACCOUNT', NULL, 1800000000000000, NULL);
INSERT INTO public.tokens VALUES (2, 'tk_06651728988000baaf7b9ff02c', 'bb62e6ab5ca5cdb74dee1b9c8dbca22ea4cbda37d9f4e061cd79cc750307bfbc', 'plain', 'KEY_READ KEY_WRITE STORE_READ STORE_WRITE', 'RUN WORKFLOW PROJECT ACCOUNT', NULL, 1800000000000000, NULL);
INSERT INTO public.tokens VALUES (2, 'tk_06651728988000390c4ebf0429', '1e85440672f47603298a7ffa44b971eee0446e933dc4c42b23f055342844b82e', 'pinned', 'KEY_READ KEY_WRITE STORE_READ STORE_WRITE', 'RUN WORKFLOW PROJECT ACCOUNT', 'pwr', 1800000000000000, NULL);
INSERT INTO public.tokens VALUES (2, 'tk_06651728988000cc6890c583d1', '2a68788df75f7dce58189344f507945365187c73b5a126f8bc526caf26a831e0', 'narrow', 'KEY_READ', 'RUN WORKFLOW', 'pw', 1800000000000000, NULL);
INSERT INTO public.tokens VALUES (2, 'tk_066517289880005d98e5bd3bd9', '161a401cc1c390ed42b21db191e25ec3272ac2a7ca4ed141ddde70ed472934fc', 'expiring', 'KEY_READ STORE_READ', 'RUN WORKFLOW PROJECT ACCOUNT', NULL, 1800000000000000, 1800003600000000);
INSERT INTO public.tokens VALUES (1538, 'tk_06651728988000acb3522d9a3a', 'cd31ec41abecbafbda4bf1f56e99d02af086a1f975a486b79497c7c317e45e91', 'other', 'KEY_READ KEY_WRITE SCOPE_DELETE STORE_READ STORE_CREATE STORE_UPDATE STORE_DELETE STORE_WRITE ADMIN', 'RUN WORKFLOW PROJECT ACCOUNT', NULL, 1800000000000000, NULL);
INSERT INTO public.workspaces VALUES (1, 'default', NULL);
INSERT INTO public.workspaces VALUES (2, 'acme', 10);
INSERT INTO public.workspaces VALUES (1538, 'other', NULL);
SELECT pg_catalog.setval('public.numbers', 21762, true);
ALTER TABLE ONLY public.alembic_version
    ADD CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.collections
    ADD CONSTRAINT collections_pkey PRIMARY KEY (workspace, scope, name);
ALTER TABLE ONLY public.counter
    ADD CONSTRAINT counter_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.debris
    ADD CONSTRAINT debris_pkey PRIMARY KEY (workspace, generation);
ALTER TABLE ONLY public.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (workspace, generation, identity);
ALTER TABLE ONLY public.idempotency_records
    ADD CONSTRAINT idempotency_records_pkey PRIMARY KEY (workspace, call);
ALTER TABLE ONLY public.items
    ADD CONSTRAINT items_pkey PRIMARY KEY (workspace, scope, collection, id);
ALTER TABLE ONLY public.keys
    ADD CONSTRAINT keys_pkey PRIMARY KEY (workspace, scope, key);
ALTER TABLE ONLY public.locks
    ADD CONSTRAINT locks_pkey PRIMARY KEY (workspace, scope, name);
ALTER TABLE ONLY public.rate_limits
    ADD CONSTRAINT rate_limits_pkey PRIMARY KEY (workspace, scope, name);
ALTER TABLE ONLY public.series
    ADD CONSTRAINT series_pkey PRIMARY KEY (workspace, generation, name);
ALTER TABLE ONLY public.store_writers
    ADD CONSTRAINT store_writers_pkey PRIMARY KEY (workspace, generation, name);
ALTER TABLE ONLY public.stores
    ADD CONSTRAINT stores_pkey PRIMARY KEY (workspace, id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (workspace, id);
ALTER TABLE ONLY public.workspaces
    ADD CONSTRAINT workspaces_pkey PRIMARY KEY (id);
CREATE INDEX entries_by_creation ON public.entries USING btree (workspace, generation, created_at) WHERE ((created_at IS NOT NULL) AND (abs(generation) > 0));
CREATE INDEX entries_by_key_creation ON public.entries USING btree (workspace, generation, key, created_at) WHERE ((key IS NOT NULL) AND (created_at IS NOT NULL));
CREATE INDEX entries_by_key_write ON public.entries USING btree (workspace, generation, key, updated_at) WHERE ((key IS NOT NULL) AND (updated_at IS NOT NULL));
CREATE INDEX entries_by_write ON public.entries USING btree (workspace, generation, updated_at) WHERE ((updated_at IS NOT NULL) AND (abs(generation) > 0));
CREATE INDEX idempotency_records_by_expiry ON public.idempotency_records USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX items_by_due ON public.items USING btree (workspace, scope, collection, due_at, id) WHERE (due_at IS NOT NULL);
CREATE INDEX items_by_expiry ON public.items USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX keys_by_expiry ON public.keys USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX locks_by_expiry ON public.locks USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX rate_limits_by_expiry ON public.rate_limits USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE UNIQUE INDEX stores_by_name ON public.stores USING btree (workspace, name) WHERE (name IS NOT NULL);
CREATE UNIQUE INDEX tokens_by_digest ON public.tokens USING btree (digest);
CREATE INDEX tokens_by_expiry ON public.tokens USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE UNIQUE INDEX tokens_by_id ON public.tokens USING btree (id);
CREATE UNIQUE INDEX workspaces_by_name ON public.workspaces USING btree (name);
