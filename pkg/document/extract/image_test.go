package extract

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/png"
	"slices"
	"testing"
)

// marked is transparent but for a black top left quarter.
func marked(w, h int) image.Image {
	picture := image.NewNRGBA(image.Rect(0, 0, w, h))
	draw.Draw(picture, image.Rect(0, 0, w/2, h/2), image.Black, image.Point{}, draw.Src)
	return picture
}

func pngOf(w, h int) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, marked(w, h))
	return out.Bytes()
}

func loaded(t *testing.T, picture Picture) image.Image {
	t.Helper()
	file := must(picture.Load(t.Context()))
	decoded, format, err := image.Decode(bytes.NewReader(file.Data))
	if err != nil || file.Type != "image/"+format {
		t.Fatalf("%s holds %s, %v", file.Type, format, err)
	}
	return decoded
}

func dark(picture image.Image, x, y int) bool {
	return color.GrayModel.Convert(picture.At(x, y)).(color.Gray).Y < 128
}

func TestSmallPictureIsUnchanged(t *testing.T) {
	data := pngOf(40, 20)
	got := must(read(t, newExtractor(t), data).Images[0].Load(t.Context()))
	if got.Type != "image/png" || !bytes.Equal(got.Data, data) {
		t.Errorf("got %s of %d bytes", got.Type, len(got.Data))
	}
}

func TestLargePictureIsScaledDownOnWhite(t *testing.T) {
	got := loaded(t, read(t, newExtractor(t), pngOf(4000, 40)).Images[0])
	if got.Bounds().Max != image.Pt(2000, 20) || !dark(got, 990, 2) || dark(got, 1010, 2) {
		t.Errorf("got %v", got.Bounds())
	}
}

func TestGIFBecomesAStill(t *testing.T) {
	var out bytes.Buffer
	_ = gif.Encode(&out, marked(8, 8), nil)
	if got := must(read(t, newExtractor(t), out.Bytes()).Images[0].Load(t.Context())); got.Type != "image/jpeg" {
		t.Errorf("got %s", got.Type)
	}
}

func TestPhotoIsTurnedUpright(t *testing.T) {
	photo := asJPEG(fit(marked(40, 20), 0)).Data
	for orientation, want := range map[byte]struct{ size, mark image.Point }{
		1: {image.Pt(40, 20), image.Pt(2, 2)}, 6: {image.Pt(20, 40), image.Pt(17, 2)},
		3: {image.Pt(40, 20), image.Pt(37, 17)}, 8: {image.Pt(20, 40), image.Pt(2, 37)},
	} {
		const header = "\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01"
		exif := append([]byte(header+"\x01\x12\x00\x03\x00\x00\x00\x01\x00"), orientation, 0, 0, 0, 0, 0, 0)
		got := loaded(t, read(t, newExtractor(t), slices.Concat(photo[:2], exif, photo[2:])).Images[0])
		if got.Bounds().Max != want.size || !dark(got, want.mark.X, want.mark.Y) {
			t.Errorf("orientation %d: got %v", orientation, got.Bounds())
		}
	}
}
