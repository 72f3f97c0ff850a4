BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE collections (
	workspace BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	name TEXT NOT NULL, 
	ready BIGINT NOT NULL, 
	delayed BIGINT NOT NULL, 
	leased BIGINT NOT NULL, 
	dead BIGINT NOT NULL, 
	front BIGINT NOT NULL, 
	PRIMARY KEY (workspace, scope, name)
);
INSERT INTO "collections" VALUES(2,'p','jobs',2,1,2,1,12034);
INSERT INTO "collections" VALUES(2,'pwr','large',1,0,0,0,13058);
CREATE TABLE counter (
	id BIGINT NOT NULL, 
	reserved BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "counter" VALUES(1,256257);
CREATE TABLE debris (
	workspace BIGINT NOT NULL, 
	generation BIGINT NOT NULL, 
	created_at BIGINT NOT NULL, 
	PRIMARY KEY (workspace, generation)
);
INSERT INTO "debris" VALUES(2,10754,1800000024000000);
INSERT INTO "debris" VALUES(2,11010,1800000024000000);
INSERT INTO "debris" VALUES(770,0,1800000024000000);
CREATE TABLE entries (
	workspace BIGINT NOT NULL, 
	generation BIGINT NOT NULL, 
	identity TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	entry_id TEXT, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	manual BIGINT NOT NULL, 
	project TEXT, 
	workflow TEXT, 
	run TEXT, 
	url TEXT, 
	source_document TEXT, 
	size BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (workspace, generation, identity)
);
INSERT INTO "entries" VALUES(2,10498,'05a9c569a185ac60f5511f9760bc3f1a','a','1',1800000000000000,1800000002000001,0,'p','w','r','https://example.com/runs/r',NULL,9,'{"n":1.5}');
INSERT INTO "entries" VALUES(2,10754,'05a9c569a185ac60f5511f9760bc3f1a','a','1',1800000000000000,1800000000000000,0,'p','w','r','https://example.com/runs/r',NULL,7,'{"n":1}');
INSERT INTO "entries" VALUES(2,11010,'05a9c569a185ac60f5511f9760bc3f1a','a','1',1800000000000000,1800000000000000,0,'p','w','r','https://example.com/runs/r',NULL,7,'{"n":1}');
INSERT INTO "entries" VALUES(2,10498,'1800000001000000','a',NULL,1800000001000000,1800000001000000,0,NULL,NULL,NULL,NULL,NULL,9,'{"n":0.1}');
INSERT INTO "entries" VALUES(2,10498,'ab111f21ecf8211a3f5696b688766c89','a','2',1800000001000001,1800000001000001,0,'p','v','r','https://example.com/runs/r','invoice.pdf',9,'{"n":0.2}');
INSERT INTO "entries" VALUES(2,10498,'1800000001000002','b',NULL,1800000001000002,1800000001000002,0,NULL,NULL,NULL,NULL,NULL,4217,'{"n":3,"note":"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large "}');
INSERT INTO "entries" VALUES(2,10498,'1800000001000003','c',NULL,1800000001000003,1800000001000003,0,'p','w','r',NULL,NULL,7,'{"n":4}');
INSERT INTO "entries" VALUES(2,10498,'1800000001000004','c',NULL,1800000001000004,1800000002000000,1,NULL,NULL,NULL,NULL,NULL,7,'{"n":6}');
INSERT INTO "entries" VALUES(2,14338,'05a9c569a185ac60f5511f9760bc3f1a','a','1',1800000024000000,1800000024000000,0,NULL,NULL,NULL,NULL,NULL,7,'{"n":2}');
CREATE TABLE idempotency_records (
	workspace BIGINT NOT NULL, 
	call TEXT NOT NULL, 
	arguments TEXT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	size BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (workspace, call)
);
INSERT INTO "idempotency_records" VALUES(258,'5c7be3191f722aa9a73f1cf579741c98','78404ca057d13d44febce958e4a82068',1800086400000000,233,'{"key":{"workspace":258,"scope":"p\u001f","key":"count","version":1282,"type":"INTEGER","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":1,"value":"7"},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(1,'92cd99f415a919860590e2d6687c0fdb','ce705e5ef35bbc0916e503be8707e724',1800086400000000,241,'{"key":{"workspace":1,"scope":"p\u001f","key":"STRING","version":1538,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":7,"value":"\"default\""},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'50edadf7ab6fbd6e0470173cce73b849','c2690b1a5458009d7a066b3263fa37ef',1800086400000000,250,'{"key":{"workspace":2,"scope":"p\u001f","key":"small","version":5890,"type":"OBJECT","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":1800003600000000,"size":7,"value":"{\"a\":1}"},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'ac81011845e750cced5ca42816b3726f','275f549792eafeae446e248115de1f65',1800086400000000,4436,'{"key":{"workspace":2,"scope":"p\u001f","key":"large","version":6146,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":4200,"value":"\"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large \""},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'9e5286eba352f7a099c048fb54f3d994','6d6759da92ecc19b59da2ff9bc69e021',1800086400000000,244,'{"key":{"workspace":2,"scope":"p\u001f","key":"overwritten","version":6402,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":5,"value":"\"first\""},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'a381be65b1ceefaace2e37d3eba2abbd','6d83c8a42b5e79dbf5594f70d5698616',1800086400000000,247,'{"key":{"workspace":2,"scope":"p\u001f","key":"claim","version":6914,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":1800003600000000,"size":3,"value":"\"won\""},"created":true,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'ee45c741cf709348ec2413b20b9433b4','1d587882ceb543ece9c5f4753e9eca32',1800086400000000,248,'{"key":{"workspace":2,"scope":"p\u001f","key":"claim","version":6914,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":1800003600000000,"size":3,"value":"\"won\""},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'1f1680e0a9ea2c539fd311f69061ee3a','678a9c2f57062dcf208fce7b8378b562',1800086400000000,245,'{"key":{"workspace":2,"scope":"p\u001f","key":"doomed","version":5634,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":10,"value":"\"last words\""},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'8272541c350182d78b753d3e389f1e5d','678a9c2f57062dcf208fce7b8378b562',1800086400000000,43,'{"key":null,"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'2137857f0bc86b890f95c28a71d026d3','e8c2880c6b2f81e7146a181a8f580487',1800086400000000,231,'{"key":{"workspace":2,"scope":"p\u001f","key":"count","version":8194,"type":"INTEGER","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":1,"value":"1"},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'d16a185f8c4d4c3a52540f86853fcad4','86c3c96af03b8fa792c2e63da75d7e2b',1800086400000000,232,'{"key":{"workspace":2,"scope":"p\u001f","key":"count","version":8450,"type":"NUMBER","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":3,"value":"1.1"},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'4432c1a0ed928f0bb417cd316e80c637','57fc4cbd71dd22a0d31c8a200e824370',1800086400000000,43,'{"key":null,"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'ca6ecfd8b69a2c36dba275af3bc2bd06','5c8ad2e0c2eaa46ae3e42f95e434f88f',1800086400000000,43,'{"key":null,"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'8d2d9e3c03fdc49cb8a8252f7a830a49','a7d36067d4cbb5512af4d036df695079',1800086400000000,43,'{"key":null,"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'2535eb82ad15ea318b04d13a49bf91d0','f0601199df2e0a38fbe0311e740e2171',1800086400000000,46,'{"key":null,"created":false,"removed":"\"a\""}');
INSERT INTO "idempotency_records" VALUES(2,'14279fbbe25a16fa9aabfa8ba50a3eb1','e8c2880c6b2f81e7146a181a8f580487',1800086400000000,258,'{"key":{"workspace":2,"scope":"p\u001fw\u001fr\u001f","key":"count","version":10242,"type":"INTEGER","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":1802592000000000,"size":1,"value":"1"},"created":false,"removed":null}');
INSERT INTO "idempotency_records" VALUES(2,'0c0452bb0c626de47220a36053f0beb8','e9f8e2fa374c713f5c50b74cb8dac616',1800086401000000,268,'{"workspace":2,"generation":10498,"identity":"1800000001000000","key":"a","entry_id":null,"created_at":1800000001000000,"updated_at":1800000001000000,"manual":0,"project":null,"workflow":null,"run":null,"url":null,"source_document":null,"size":9,"value":"{\"n\":0.1}"}');
INSERT INTO "idempotency_records" VALUES(2,'7207ba4cb341b32f145d05ec60334645','6711032a862ee4ad17f1d679f84941b3',1800086401000000,313,'{"workspace":2,"generation":10498,"identity":"ab111f21ecf8211a3f5696b688766c89","key":"a","entry_id":"2","created_at":1800000001000001,"updated_at":1800000001000001,"manual":0,"project":"p","workflow":"v","run":"r","url":"https://example.com/runs/r","source_document":"invoice.pdf","size":9,"value":"{\"n\":0.2}"}');
INSERT INTO "idempotency_records" VALUES(2,'bb248edab975e9b66759da22194bb5de','c08f9c8ce2065830b6a69bd6c73a4143',1800086401000000,4483,'{"workspace":2,"generation":10498,"identity":"1800000001000002","key":"b","entry_id":null,"created_at":1800000001000002,"updated_at":1800000001000002,"manual":0,"project":null,"workflow":null,"run":null,"url":null,"source_document":null,"size":4217,"value":"{\"n\":3,\"note\":\"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large \"}"}');
INSERT INTO "idempotency_records" VALUES(2,'4a53990dc484e2d42b40bf7eab780fc4','c86cc886db6c470230a1d50ddde5b451',1800086401000000,263,'{"workspace":2,"generation":10498,"identity":"1800000001000003","key":"c","entry_id":null,"created_at":1800000001000003,"updated_at":1800000001000003,"manual":0,"project":"p","workflow":"w","run":"r","url":null,"source_document":null,"size":7,"value":"{\"n\":4}"}');
INSERT INTO "idempotency_records" VALUES(2,'f86874e432a41bf31e7ce9cca9b272eb','586fd67617052a20fefa594ed1d8a0cb',1800086404000000,209,'{"result":[{"workspace":2,"scope":"p\u001f","collection":"jobs","id":11522,"due_at":0,"receipt":null,"attempts":1,"added_at":1800000004000000,"expires_at":null,"size":7,"value":"\"shifted\""}],"retry_at":null}');
INSERT INTO "idempotency_records" VALUES(2,'0bc8172195b3755fa5401b379076db38','504415483f518ac78cbadd299de28e6c',1800086404000000,479,'{"result":[{"workspace":2,"scope":"p\u001f","collection":"jobs","id":12034,"due_at":1800003604000000,"receipt":"12034.a4647e835b0fbf5c892d8475","attempts":1,"added_at":1800000004000000,"expires_at":null,"size":6,"value":"\"leased\""},{"workspace":2,"scope":"p\u001f","collection":"jobs","id":12290,"due_at":1800003604000000,"receipt":"12290.543a41049f435532732d28b4","attempts":1,"added_at":1800000004000000,"expires_at":null,"size":10,"value":"\"leased too\""}],"retry_at":null}');
INSERT INTO "idempotency_records" VALUES(2,'3630c0e049d961370c716b920173fde7','839bc231a4a1117d72d6902fb3b87a09',1800086404000000,183,'{"workspace":2,"scope":"p\u001f","collection":"jobs","id":12546,"due_at":0,"receipt":null,"attempts":0,"added_at":1800000004000000,"expires_at":null,"size":11,"value":"{\"ready\":1}"}');
INSERT INTO "idempotency_records" VALUES(2,'1f0011deca1af9430648ec3fdbdf9fb6','35512e67a337b25461610b4847f32308',1800086404000000,195,'{"workspace":2,"scope":"p\u001f","collection":"jobs","id":12802,"due_at":1800003604000000,"receipt":null,"attempts":0,"added_at":1800000004000000,"expires_at":null,"size":7,"value":"\"delayed\""}');
INSERT INTO "idempotency_records" VALUES(2,'6a1da065b6f351c379398d01a3218515','6db95bc61811cef0b6bf8c4ba0488c3e',1800086404000000,4403,'{"workspace":2,"scope":"p\u001fw\u001fr\u001f","collection":"large","id":13058,"due_at":0,"receipt":null,"attempts":0,"added_at":1800000004000000,"expires_at":1802592004000000,"size":4200,"value":"\"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large \""}');
INSERT INTO "idempotency_records" VALUES(2,'2507526d3cc42e464bef4b1589a1f7f6','bc8c4e19ea92caf8ce6844c0b67c158b',1800086404000000,827,'[{"key":null,"created":false,"removed":null},{"key":{"workspace":2,"scope":"p\u001fw\u001f","key":"cursor","version":13315,"type":"INTEGER","length":null,"created_at":1800000004000000,"updated_at":1800000004000000,"expires_at":null,"size":1,"value":"5"},"created":false,"removed":null},{"key":{"workspace":2,"scope":"p\u001fw\u001f","key":"clé / 鍵","version":4610,"type":"STRING","length":null,"created_at":1800000000000000,"updated_at":1800000000000000,"expires_at":null,"size":8,"value":"\"WORKFLOW\""},"created":false,"removed":null},{"key":{"workspace":2,"scope":"p\u001f","key":"total","version":13317,"type":"INTEGER","length":null,"created_at":1800000004000000,"updated_at":1800000004000000,"expires_at":null,"size":1,"value":"2"},"created":false,"removed":null},{"key":null,"created":false,"removed":null},null,null]');
INSERT INTO "idempotency_records" VALUES(2,'a3205f4c99fe691b15858ea8016f317a','307ff8a1b1ebfa0c9f8848f70da35a1f',1800086424000000,136,'{"result":{"acquired":true,"lock_token":"971394020be21cb3daa1c59a7210f6e1","fence":13570,"expires_at":1800003624000000},"retry_at":null}');
CREATE TABLE items (
	workspace BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	collection TEXT NOT NULL, 
	id BIGINT NOT NULL, 
	due_at BIGINT NOT NULL, 
	receipt TEXT, 
	attempts BIGINT NOT NULL, 
	added_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	size BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (workspace, scope, collection, id)
);
INSERT INTO "items" VALUES(2,'p','jobs',11266,-1,NULL,1,1800000002000000,NULL,4,'"dead"');
INSERT INTO "items" VALUES(2,'p','jobs',12034,1800003604000000,'12034.a4647e835b0fbf5c892d8475',1,1800000004000000,NULL,6,'"leased"');
INSERT INTO "items" VALUES(2,'p','jobs',12290,1800003604000000,'12290.543a41049f435532732d28b4',1,1800000004000000,NULL,10,'"leased too"');
INSERT INTO "items" VALUES(2,'p','jobs',12546,0,NULL,0,1800000004000000,NULL,11,'{"ready":1}');
INSERT INTO "items" VALUES(2,'p','jobs',12802,1800003604000000,NULL,0,1800000004000000,NULL,7,'"delayed"');
INSERT INTO "items" VALUES(2,'pwr','large',13058,0,NULL,0,1800000004000000,1802592004000000,4200,'"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large "');
INSERT INTO "items" VALUES(2,'p','jobs',13319,0,NULL,0,1800000004000000,NULL,11,'{"ready":2}');
CREATE TABLE keys (
	workspace BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	version BIGINT NOT NULL, 
	type TEXT NOT NULL, 
	length BIGINT, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	size BIGINT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (workspace, scope, "key")
);
INSERT INTO "keys" VALUES(258,'p','STRING',514,'STRING',NULL,1800000000000000,1800000000000000,NULL,5,'"other"');
INSERT INTO "keys" VALUES(258,'p','count',1282,'INTEGER',NULL,1800000000000000,1800000000000000,NULL,1,'7');
INSERT INTO "keys" VALUES(1,'p','STRING',1538,'STRING',NULL,1800000000000000,1800000000000000,NULL,7,'"default"');
INSERT INTO "keys" VALUES(2,'p','ARRAY',1794,'ARRAY',3,1800000000000000,1800000000000000,NULL,16,'[1,"two",[null]]');
INSERT INTO "keys" VALUES(2,'p','BOOLEAN',2050,'BOOLEAN',NULL,1800000000000000,1800000000000000,NULL,5,'false');
INSERT INTO "keys" VALUES(2,'p','DATE',2306,'DATE',NULL,1800000000000000,1800000000000000,NULL,10,'"2027-01-15"');
INSERT INTO "keys" VALUES(2,'p','DATE_TIME',2562,'DATE_TIME',NULL,1800000000000000,1800000000000000,NULL,25,'"2027-01-15T08:00:00+02:00"');
INSERT INTO "keys" VALUES(2,'p','INTEGER',2818,'INTEGER',NULL,1800000000000000,1800000000000000,NULL,41,'10000000000000000000000000000000000000000');
INSERT INTO "keys" VALUES(2,'p','NULL',3074,'NULL',NULL,1800000000000000,1800000000000000,NULL,4,'null');
INSERT INTO "keys" VALUES(2,'p','NUMBER',3330,'NUMBER',NULL,1800000000000000,1800000000000000,NULL,3,'1.0');
INSERT INTO "keys" VALUES(2,'p','OBJECT',3586,'OBJECT',NULL,1800000000000000,1800000000000000,NULL,37,'{"z":"a\u0000b","a":"it''s \\ 😀\n"}');
INSERT INTO "keys" VALUES(2,'p','STRING',3842,'STRING',NULL,1800000000000000,1800000000000000,NULL,3,'"007"');
INSERT INTO "keys" VALUES(2,'p','TIME',4098,'TIME',NULL,1800000000000000,1800000000000000,NULL,8,'"08:30:00"');
INSERT INTO "keys" VALUES(2,'','clé / 鍵',4354,'STRING',NULL,1800000000000000,1800000000000000,NULL,7,'"ACCOUNT"');
INSERT INTO "keys" VALUES(2,'pwr','clé / 鍵',4866,'STRING',NULL,1800000000000000,1800000000000000,1802592000000000,3,'"RUN"');
INSERT INTO "keys" VALUES(2,'pwsibling','clé / 鍵',5122,'STRING',NULL,1800000000000000,1800000000000000,1802592000000000,3,'"RUN"');
INSERT INTO "keys" VALUES(2,'p','expiring',5378,'INTEGER',NULL,1800000000000000,1800000000000000,1800003600000000,1,'1');
INSERT INTO "keys" VALUES(2,'p','small',5890,'OBJECT',NULL,1800000000000000,1800000000000000,1800003600000000,7,'{"a":1}');
INSERT INTO "keys" VALUES(2,'p','large',6146,'STRING',NULL,1800000000000000,1800000000000000,NULL,4200,'"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large "');
INSERT INTO "keys" VALUES(2,'p','overwritten',6658,'STRING',NULL,1800000000000000,1800000000000000,NULL,6,'"second"');
INSERT INTO "keys" VALUES(2,'p','claim',6914,'STRING',NULL,1800000000000000,1800000000000000,1800003600000000,3,'"won"');
INSERT INTO "keys" VALUES(2,'p','doomed',7682,'STRING',NULL,1800000000000000,1800000000000000,NULL,10,'"back again"');
INSERT INTO "keys" VALUES(2,'p','count',8450,'NUMBER',NULL,1800000000000000,1800000000000000,NULL,3,'1.1');
INSERT INTO "keys" VALUES(2,'p','nested list',9474,'ARRAY',2,1800000000000000,1800000000000000,NULL,11,'["a",["b"]]');
INSERT INTO "keys" VALUES(2,'p','shortened list',9986,'ARRAY',2,1800000000000000,1800000000000000,NULL,9,'["b","c"]');
INSERT INTO "keys" VALUES(2,'p','list',9218,'ARRAY',2,1800000000000000,1800000000000000,NULL,9,'["a","b"]');
INSERT INTO "keys" VALUES(2,'p','long list',9730,'ARRAY',2,1800000000000000,1800000000000000,NULL,4208,'["large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large ","a"]');
INSERT INTO "keys" VALUES(2,'pwr','count',10242,'INTEGER',NULL,1800000000000000,1800000000000000,1802592000000000,1,'1');
INSERT INTO "keys" VALUES(2,'pw','cursor',13315,'INTEGER',NULL,1800000004000000,1800000004000000,NULL,1,'5');
INSERT INTO "keys" VALUES(2,'p','total',13317,'INTEGER',NULL,1800000004000000,1800000004000000,NULL,1,'2');
INSERT INTO "keys" VALUES(2,'pw','log',13318,'ARRAY',1,1800000004000000,1800000004000000,NULL,8,'["done"]');
CREATE TABLE locks (
	workspace BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	name TEXT NOT NULL, 
	lock_token TEXT NOT NULL, 
	fence BIGINT NOT NULL, 
	acquired_at BIGINT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	PRIMARY KEY (workspace, scope, name)
);
INSERT INTO "locks" VALUES(2,'p','sync','971394020be21cb3daa1c59a7210f6e1',13570,1800000024000000,1800003624000000);
CREATE TABLE rate_limits (
	workspace BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	name TEXT NOT NULL, 
	memory BIGINT NOT NULL, 
	expires_at BIGINT NOT NULL, 
	log BLOB NOT NULL, 
	PRIMARY KEY (workspace, scope, name)
);
INSERT INTO "rate_limits" VALUES(2,'p','takes',3600000000,1800003604000000,X'0006651728D58900');
INSERT INTO "rate_limits" VALUES(2,'p','calls',3600000000,1800003614000000,X'0006651728D5890000066517296E1F8000066517296E1F80');
CREATE TABLE series (
	workspace BIGINT NOT NULL, 
	generation BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	total BIGINT NOT NULL, 
	PRIMARY KEY (workspace, generation, name)
);
INSERT INTO "series" VALUES(2,10498,'a',3);
INSERT INTO "series" VALUES(2,10754,'a',1);
INSERT INTO "series" VALUES(2,11010,'a',1);
INSERT INTO "series" VALUES(2,10498,'b',1);
INSERT INTO "series" VALUES(2,10498,'c',2);
INSERT INTO "series" VALUES(2,14338,'a',1);
CREATE TABLE store_writers (
	workspace BIGINT NOT NULL, 
	generation BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	total BIGINT NOT NULL, 
	PRIMARY KEY (workspace, generation, name)
);
INSERT INTO "store_writers" VALUES(2,10498,'p
w',2);
INSERT INTO "store_writers" VALUES(2,10754,'p
w',1);
INSERT INTO "store_writers" VALUES(2,11010,'p
w',1);
INSERT INTO "store_writers" VALUES(2,10498,'p
v',1);
CREATE TABLE stores (
	workspace BIGINT NOT NULL, 
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	description TEXT, 
	value_schema TEXT NOT NULL, 
	max_entries_per_key BIGINT NOT NULL, 
	max_age_days BIGINT NOT NULL, 
	created_at BIGINT NOT NULL, 
	updated_at BIGINT NOT NULL, 
	generation BIGINT NOT NULL, 
	entry_count BIGINT NOT NULL, 
	last_write BIGINT NOT NULL, 
	PRIMARY KEY (workspace, id)
);
INSERT INTO "stores" VALUES(2,'st_fb8024da7480909b29ca965d','readings','The readings','{"type":"object","properties":{"n":{"type":"number","multipleOf":0.01},"note":{"type":"string","pattern":"^[a-z ]*$"}},"required":["n"]}',5,30,1800000000000000,1800000000000000,10498,6,1800000002000001);
INSERT INTO "stores" VALUES(2,'st_c43fdec89daf041ab8bf79b1','cleared','The cleared','{"type":"object","properties":{"n":{"type":"number","multipleOf":0.01},"note":{"type":"string","pattern":"^[a-z ]*$"}},"required":["n"]}',5,30,1800000000000000,1800000000000000,14338,1,1800000024000000);
CREATE TABLE tokens (
	workspace BIGINT NOT NULL, 
	id TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	granted TEXT NOT NULL, 
	kinds TEXT NOT NULL, 
	pin_path TEXT, 
	created_at BIGINT NOT NULL, 
	expires_at BIGINT, 
	PRIMARY KEY (workspace, id)
);
INSERT INTO "tokens" VALUES(2,'tk_0665172898800040f83180086a','a5ccf80a47b7f556b0d6f2fda3d935f8206487a715a7b8fa875e5ddcfdbe9231','admin','KEY_READ KEY_WRITE SCOPE_DELETE STORE_READ STORE_CREATE STORE_UPDATE STORE_DELETE STORE_WRITE ADMIN','RUN WORKFLOW PROJECT ACCOUNT',NULL,1800000000000000,NULL);
INSERT INTO "tokens" VALUES(2,'tk_0665172898800063fb4c7dc70f','2238db1512c90cb443402b5ac0a3d4f836fa8a274fd92a3b087501a9f5699426','plain','KEY_READ KEY_WRITE STORE_READ STORE_WRITE','RUN WORKFLOW PROJECT ACCOUNT',NULL,1800000000000000,NULL);
INSERT INTO "tokens" VALUES(2,'tk_06651728988000f8c1d4136a94','c81797c5dc11d5c0cf619c15287235683ee078c522ff477cf3265d0a96f0b674','pinned','KEY_READ KEY_WRITE STORE_READ STORE_WRITE','RUN WORKFLOW PROJECT ACCOUNT','pwr',1800000000000000,NULL);
INSERT INTO "tokens" VALUES(2,'tk_0665172898800070e406579627','424d9dcc5a7fb8c8fa3167dd2d15177c6645c4a5a5047c60ab7fe4757872318e','narrow','KEY_READ','RUN WORKFLOW','pw',1800000000000000,NULL);
INSERT INTO "tokens" VALUES(2,'tk_066517289880009d096c2ba033','7e6e7cf240fb3e42a94accc188bc1ae13d5a9591e9008b3b49d0ed18feff4bf3','expiring','KEY_READ STORE_READ','RUN WORKFLOW PROJECT ACCOUNT',NULL,1800000000000000,1800003600000000);
INSERT INTO "tokens" VALUES(258,'tk_066517289880008a2a43703695','6e4eb613dc2fd2a6c3af465f94e861377f2cb5d6384dfd3c5fa8de5ffea87de9','other','KEY_READ KEY_WRITE SCOPE_DELETE STORE_READ STORE_CREATE STORE_UPDATE STORE_DELETE STORE_WRITE ADMIN','RUN WORKFLOW PROJECT ACCOUNT',NULL,1800000000000000,NULL);
CREATE TABLE workspaces (
	id BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	store_limit BIGINT, 
	PRIMARY KEY (id)
);
INSERT INTO "workspaces" VALUES(1,'default',NULL);
INSERT INTO "workspaces" VALUES(2,'acme',10);
INSERT INTO "workspaces" VALUES(258,'other',NULL);
CREATE UNIQUE INDEX workspaces_by_name ON workspaces (name);
CREATE INDEX tokens_by_expiry ON tokens (expires_at) WHERE expires_at IS NOT NULL;
CREATE UNIQUE INDEX tokens_by_digest ON tokens (digest);
CREATE UNIQUE INDEX tokens_by_id ON tokens (id);
CREATE INDEX keys_by_expiry ON keys (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX idempotency_records_by_expiry ON idempotency_records (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX items_by_expiry ON items (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX items_by_due ON items (workspace, scope, collection, due_at, id);
CREATE INDEX locks_by_expiry ON locks (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX rate_limits_by_expiry ON rate_limits (expires_at) WHERE expires_at IS NOT NULL;
CREATE UNIQUE INDEX stores_by_name ON stores (workspace, name);
CREATE INDEX entries_by_creation ON entries (workspace, generation, created_at);
CREATE INDEX entries_by_key_creation ON entries (workspace, generation, "key", created_at);
CREATE INDEX entries_by_key_write ON entries (workspace, generation, "key", updated_at);
CREATE INDEX entries_by_write ON entries (workspace, generation, updated_at);
COMMIT;
